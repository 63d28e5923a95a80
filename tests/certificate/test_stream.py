from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest

from luckybox import InputError, Multibox
from luckybox.certificate import Certifier, code, file_sums, grid, streaming
from luckybox.dependence import probes
from luckybox.files.predictions import reader_for
from luckybox.files.reader import Roles
from luckybox.files.source import Source
from luckybox.table import prepare

RULES = Multibox.from_sql("CASE WHEN x > 0.7 THEN 'a' WHEN kind = 'u' AND x > 0.4 THEN 'b' ELSE 'c' END")


def make(n_rows, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.random(n_rows), "kind": random.choice(["u", "v"], n_rows)})
    frame["y"] = np.where(
        random.random(n_rows) < 0.2, random.choice(["a", "b"], n_rows), RULES.classify(frame)
    )
    return frame


@pytest.fixture
def streamed(tmp_path):
    def streamed(frame, rules=RULES, basis="seen", suffix="parquet", **roles):
        getattr(frame, f"to_{suffix}")(tmp_path / f"t.{suffix}", index=False)
        with Source(tmp_path / f"t.{suffix}") as source:
            rows = streaming.StreamedRows(reader_for(rules, source, Roles("y", **roles), False))
            return Certifier(rows, 0.05, basis).certify(rules)

    return streamed


def leaves(value):
    if isinstance(value, dict | list | tuple):
        return [
            leaf for each in (value.values() if isinstance(value, dict) else value) for leaf in leaves(each)
        ]
    return [value]


@pytest.fixture
def as_in_memory(streamed, monkeypatch):
    """The streamed certificate, which must be the held one. Small tables stand for large ones."""
    monkeypatch.setattr(grid, "MOST_ROWS", 0)

    def as_in_memory(frame, rules=RULES, basis="seen", suffix="parquet", **roles):
        held = Certifier(prepare(frame, "y", **roles), basis=basis).certify(rules)
        found = streamed(frame, rules, basis, suffix, **roles)
        assert leaves(asdict(found)) == [
            pytest.approx(each, rel=1e-7, abs=0) if isinstance(each, float) else each
            for each in leaves(asdict(held))
        ]
        return found

    return as_in_memory


def shops(n_rows=3000):
    random = np.random.default_rng(1)
    frame = make(n_rows).assign(shop=random.integers(n_rows // 3, size=n_rows).astype(float))
    frame["cost"] = random.exponential(50, n_rows).round(2)
    frame.loc[::7, "x"], frame.loc[::11, "y"], frame.loc[::13, "cost"] = np.nan, None, np.nan
    frame.loc[::170, "shop"] = np.nan
    return frame


@pytest.mark.parametrize("most_shuffled", [code.MOST_SHUFFLED, 1000])
@pytest.mark.parametrize("roles", [{}, {"group": "shop"}])
@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_streamed_certificate_is_the_one_in_memory(as_in_memory, monkeypatch, suffix, roles, most_shuffled):
    monkeypatch.setattr(code, "MOST_SHUFFLED", most_shuffled)
    monkeypatch.setattr(code, "ANCHOR_ROWS", 500)
    for basis in ("seen", "fresh"):
        as_in_memory(shops(), basis=basis, suffix=suffix, **roles)


@pytest.mark.parametrize("value", ["cost", "each"])
@pytest.mark.parametrize("roles", [{}, {"group": "shop"}])
def test_amounts_and_formulas_are_as_in_memory(as_in_memory, roles, value):
    frame = shops()
    rules = Multibox.from_sql("CASE WHEN x > 0.7 AND each > 5 THEN 'a' ELSE 'c' END")
    rules = rules.deriving(["each = cost / (1 + x)"], frame.drop(columns="y"))
    found = as_in_memory(frame, rules.with_origin(goal={"label": "a", "value": value}), **roles)
    assert found.focus.value == value


@pytest.mark.parametrize("roles", [{}, {"group": "shop"}])
@pytest.mark.parametrize(
    "goal", [{"value": "cost", "cap": 5.0}, {"miss": "2 * cost", "alert": "x"}, {"miss": 10, "alert": 1}]
)
def test_caps_and_costs_are_as_in_memory(as_in_memory, goal, roles):
    as_in_memory(shops(), RULES.with_origin(goal={"label": "a", **goal}), **roles)


@pytest.mark.parametrize(
    ("value", "message"), [("kind", "finite numbers"), ("debt", "finite"), ("no", "'no'")]
)
def test_a_column_that_holds_no_amounts_is_refused(streamed, value, message):
    with pytest.raises(InputError, match=message):
        streamed(make(100).assign(debt=-1.5), RULES.with_origin(goal={"label": "a", "value": value}))


def long_list(n_boxes):
    edges = np.random.default_rng(0).random((n_boxes, 2)).round(3)
    tests = (f"WHEN x > {x} AND cost < {20 * cost:.2f} THEN '{'ab'[int(x < 0.7)]}'" for x, cost in edges)
    return Multibox.from_sql(f"CASE {' '.join(tests)} ELSE 'c' END")


@pytest.mark.parametrize(("n_boxes", "roles"), [(40, {}), (12, {"group": "shop"}), (101, {})])
def test_long_lists_are_as_in_memory(as_in_memory, n_boxes, roles):
    as_in_memory(shops(), long_list(n_boxes), **roles)


def test_with_too_many_patterns_a_box_still_cannot_ride_on_another(streamed, monkeypatch):
    rules = Multibox.from_sql("CASE WHEN x > 0.85 THEN 'a' WHEN x > 0.7 THEN 'a' ELSE 'c' END")
    whole = streamed(make(3000), rules)
    monkeypatch.setattr(file_sums, "MOST_SUMS", 3)
    coarse = streamed(make(3000), rules)
    assert [box.is_real for box in coarse.boxes] == [True, False]
    assert [box.bits_earned for box in coarse.boxes] == [box.bits_earned for box in whole.boxes]
    assert {each.is_real for box in coarse.boxes for each in box.conditions} == {None}


def test_alike_groups_are_merged_and_none_is_lost(as_in_memory, monkeypatch):
    monkeypatch.setattr(file_sums, "MOST_SUMS", 500)
    assert as_in_memory(make(12_000).assign(g=np.arange(12_000) // 2), group="g").n_units == 6000


def test_where_too_many_groups_differ_some_are_counted_whole(streamed, monkeypatch):
    frame = make(20_000).assign(g=np.arange(20_000) // 2, cost=make(20_000, seed=1).x)
    frame["y"] = np.where(frame.index % 2, "a", "c")  # so a whole group is wrong on just half of its rows
    rules = Multibox([], "a").with_origin(goal={"label": "a", "value": "cost"})
    monkeypatch.setattr(file_sums, "MOST_SUMS", 4000)
    some = streamed(frame, rules, group="g")
    assert (some.n_rows, some.error) == (20_000, 0.5)
    assert 1700 < some.n_units < 2300


@pytest.mark.parametrize("roles", [{}, {"time": "day"}])
def test_a_series_is_counted_in_the_blocks_that_memory_finds(as_in_memory, roles):
    random = np.random.default_rng(0)
    x, y = (np.convolve(random.normal(size=3049), np.ones(50), "valid") for _ in range(2))
    frame = pd.DataFrame({"x": x, "y": np.where(y > 0, "a", "c")})
    frame.loc[::11, "y"] = None
    if roles:
        frame = frame.assign(day=np.arange(3000) // 2).sample(frac=1, random_state=0)
    rules = Multibox.from_sql("CASE WHEN x > 0 THEN 'a' ELSE 'c' END")
    assert as_in_memory(frame, rules, **roles).unit.startswith("stretch")


def test_every_column_on_offer_is_paid_for(streamed):
    frame = make(500)
    wide = frame.assign(**{f"unused{j}": "dirty" for j in range(30)})
    assert streamed(wide).bits > streamed(frame).bits + 5


def test_groups_count_once(streamed):
    frame = make(200).assign(customer=range(200))
    repeated = frame.loc[frame.index.repeat(20)]
    grouped = streamed(repeated, basis="fresh", group="customer")
    assert (grouped.n_rows, grouped.n_units, grouped.group) == (4000, 200, "customer")
    assert grouped.error_upper == pytest.approx(streamed(frame, basis="fresh", group="customer").error_upper)
    assert grouped.error_upper > streamed(repeated, basis="fresh", independent=True).error_upper + 0.03


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize("labels", [("a", "b", "c"), (0, 1, 2), (0.5, 1.0, 7.0)])
def test_groups_of_one_row_observe_the_same_and_bound_nearly_as_well(streamed, suffix, labels):
    renamed = dict(zip("abc", labels, strict=True))
    rules = Multibox([replace(box, label=renamed[box.label]) for box in RULES.boxes], renamed["c"])
    frame = make(2000).assign(g=range(2000))
    frame["y"] = frame.y.map(renamed).where(frame.g % 11 > 0)
    grouped = streamed(frame, rules, "fresh", suffix, group="g")
    plain = streamed(frame, rules, "fresh", suffix, independent=True)
    assert (grouped.n_units, grouped.error) == (plain.n_rows, pytest.approx(plain.error))
    assert plain.error_upper < grouped.error_upper < plain.error_upper + 0.02


def test_the_streamed_grouped_bound_holds_where_the_plain_one_breaks(streamed):
    random, rules = np.random.default_rng(0), Multibox.from_sql("CASE WHEN x > 0.5 THEN 1 ELSE 0 END")
    plain = grouped = 0
    for _ in range(40):
        frame = pd.DataFrame({"x": random.random(8000), "g": np.arange(8000) // 200})
        # Customers differ in how often they are wrong; 30% of a new one's rows are, on average.
        wrong = random.random(8000) < np.where(random.random(40) < 0.25, 0.9, 0.1)[frame.g]
        frame["y"] = ((frame.x > 0.5) ^ wrong).astype(int)
        plain += streamed(frame, rules, "fresh", independent=True).error_upper < 0.3
        grouped += streamed(frame, rules, "fresh", group="g").error_upper < 0.3
    assert plain > 8
    assert grouped <= 2


def test_every_row_of_a_group_is_used(streamed):
    frame = pd.DataFrame({"x": 0.9, "kind": "u", "y": ["a", "a", "a", "b"] * 2000, "g": np.arange(8000) // 4})
    # One row of each could show no less than 0.265.
    assert 0.25 < streamed(frame, basis="fresh", group="g").error_upper < 0.255


@pytest.mark.parametrize("probed", [False, True])
@pytest.mark.parametrize("repeat", ["adjacent", "appended", "id"])
def test_copies_and_repeated_ids_are_doubted(streamed, monkeypatch, repeat, probed):
    monkeypatch.setattr(streaming, "PROBED_ROWS", 0 if probed else 10**9)
    frame = make(20_000).assign(other=make(20_000, seed=1).x)
    repeated = {
        "adjacent": frame.loc[frame.index.repeat(2)],
        "appended": pd.concat([frame, frame]),
        "id": pd.concat([frame, frame.assign(x=frame.x + 1e-9)]).rename_axis("user_id").reset_index(),
    }[repeat]
    certificate = streamed(repeated.assign(row_id=range(40_000)), basis="fresh")
    assert certificate.verdict.startswith("Real only if")
    assert certificate.n_units == 20_000
    assert certificate.error_upper >= streamed(frame, basis="fresh").error_upper


@pytest.mark.parametrize(("slice_rows", "suffix"), [(2_000, "parquet"), (2_000, "csv"), (10**6, "parquet")])
@pytest.mark.parametrize(
    ("change", "cleared"),
    [
        (lambda frame: frame.assign(id=frame.index), True),
        (lambda frame: frame.assign(shop=(frame.index % 60).map("s{}".format)), True),
        (lambda frame: frame.assign(x=frame.x.round(3), z=frame.x.round(3)[::-1].values), True),
        (lambda frame: frame.assign(buyer=(frame.index // 3).map("b{}".format)), False),
        (
            lambda frame: frame.assign(buyer=(frame.index // 3).map("b{}".format).where(frame.index > 9000)),
            False,
        ),
        (lambda frame: frame.assign(sender=(frame.index % 30).map("{}@example.org".format)), False),
        (lambda frame: frame.assign(**{f"k{j}": 1 for j in range(60)}, user_id=frame.index // 3), False),
        (lambda frame: pd.concat([frame, *[frame[:400]] * 10]), False),
        (lambda frame: pd.concat([frame, *[frame[:1]] * 8000]), False),
        (lambda frame: pd.concat([frame[1000:].assign(y=None), frame[:1000], frame[:1000]]), False),
    ],
    ids=[
        "row ID",
        "a category",
        "coarse values",
        "repeated ID",
        "an ID that starts late",
        "addresses",
        "an ID far to the right",
        "copies at the end",
        "one row",
        "few labelled",
    ],
)
def test_probes_clear_only_independent_rows(tmp_path, monkeypatch, slice_rows, suffix, change, cleared):
    monkeypatch.setattr(probes, "_SLICE_ROWS", slice_rows)
    frame, path = change(make(40_000)), tmp_path / f"t.{suffix}"
    getattr(frame, f"to_{suffix}")(path, index=False)
    with Source(path) as source:
        assert (
            probes.is_cleared(reader_for(RULES, source, Roles("y"), False), int(frame.y.count())) == cleared
        )


def test_periods_are_those_in_memory(streamed):
    frame = make(1000).assign(day=pd.date_range("2024-01-01", periods=1000))
    frame.loc[:9, "day"] = pd.NaT
    held = Certifier(prepare(frame, "y", time="day")).certify(RULES).periods
    expected = [replace(each, error=pytest.approx(each.error)) for each in held]
    assert list(streamed(frame, time="day").periods) == expected
    assert len(expected) == 5


def test_an_id_as_target_is_refused(streamed):
    with pytest.raises(InputError, match="classes"):
        streamed(make(3000).assign(y=range(3000)))
