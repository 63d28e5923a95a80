from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from luckybox import InputError, Multibox
from luckybox.certificate import Certifier, code, streaming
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


@pytest.mark.parametrize("most_shuffled", [code.MOST_SHUFFLED, 1000])
@pytest.mark.parametrize("roles", [{}, {"group": "shop"}])
@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_streamed_certificate_is_the_one_in_memory(streamed, monkeypatch, suffix, roles, most_shuffled):
    monkeypatch.setattr(code, "MOST_SHUFFLED", most_shuffled)
    monkeypatch.setattr(code, "ANCHOR_ROWS", 500)
    frame = make(3000).assign(shop=np.arange(3000) // 3)
    frame.loc[::7, "x"], frame.loc[::11, "y"] = np.nan, None
    for basis in ("seen", "fresh"):
        held = Certifier(prepare(frame, "y", **roles), basis=basis).certify(RULES)
        assert streamed(frame, basis=basis, suffix=suffix, **roles) == held


def test_every_column_on_offer_is_paid_for(streamed):
    frame = make(500)
    wide = frame.assign(**{f"unused{j}": "dirty" for j in range(30)})
    assert streamed(wide).bits > streamed(frame).bits + 5


def test_groups_count_once(streamed):
    frame = make(200).assign(customer=range(200))
    repeated = frame.loc[frame.index.repeat(20)]
    grouped = streamed(repeated, basis="fresh", group="customer")
    assert (grouped.n_rows, grouped.group) == (4000, "customer")
    assert grouped.error_upper == streamed(frame, basis="fresh", independent=True).error_upper
    assert grouped.error_upper > streamed(repeated, basis="fresh", independent=True).error_upper + 0.03


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize("labels", [("a", "b", "c"), (0, 1, 2), (0.5, 1.0, 7.0)])
def test_groups_of_one_row_change_nothing(streamed, suffix, labels):
    renamed = dict(zip("abc", labels, strict=True))
    rules = Multibox([replace(box, label=renamed[box.label]) for box in RULES.boxes], renamed["c"])
    frame = make(2000).assign(g=range(2000))
    frame["y"] = frame.y.map(renamed).where(frame.g % 11 > 0)
    grouped = streamed(frame, rules, "fresh", suffix, group="g")
    assert replace(grouped, group=None) == streamed(frame, rules, "fresh", suffix, independent=True)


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


def test_the_row_of_a_group_is_chosen_blindly(streamed):
    frame = pd.DataFrame({"x": 0.9, "kind": "u", "y": ["a", "a", "a", "b"] * 2000, "g": np.arange(8000) // 4})
    assert 0.25 < streamed(frame, basis="fresh", group="g").error_upper < 0.3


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
    assert certificate.error_upper == streamed(frame, basis="fresh").error_upper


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
