from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from luckybox import Box, Condition, InputError, Multibox, bounds, certify
from luckybox.analysis import Analysis
from luckybox.table import Numbers, as_dataset, as_labels
from luckybox.table.shuffle import fingerprint, sealed_groups, sealed_rows
from tests.dependence import worlds

FRAME = pd.DataFrame({"x": np.arange(1000) / 1000, "name": [f"row {row}" for row in range(1000)]})
DATA = as_dataset(FRAME, (FRAME.x > 0.5) ^ (np.arange(1000) % 10 == 0))
CHANGED = as_dataset(FRAME.assign(x=FRAME.x.where(FRAME.index != 7)), DATA.labels)
BOXES = [Box(True, [Condition("x", ">", 0.5)])]


@pytest.fixture
def sealed():
    return Analysis.begin(DATA, seal=0.2).with_boxes(Multibox(BOXES, False))


def test_nothing_of_the_sealed_rows_is_visible(sealed):
    seen = sealed.visible
    assert seen.n_rows == len(seen.table["name"].levels) == 800
    assert not set(seen.table["x"].values) & set(FRAME.x[sealed_rows(DATA, 0.2)])


def test_a_seal_opens_once_and_the_file_remembers_what_it_said(sealed, tmp_path):
    opened = sealed.open_seal()
    certificate = opened.sealed_certificate
    assert (certificate.n_rows, certificate.bits, certificate.basis) == (200, 0, "sealed")
    assert certificate.error_upper == bounds.upper(round(certificate.error * 200), 200, 0.025)
    opened.remembered().save(tmp_path / "rules.json")
    again = Analysis.begin(DATA, Multibox.load(tmp_path / "rules.json"), seal=0.2)
    assert (again.visible.n_rows, again.sealed_certificate) == (1000, certificate)
    assert again.with_boxes(Multibox(BOXES)).sealed_certificate is None
    with pytest.raises(InputError, match="opened already"):
        again.open_seal()


@pytest.mark.parametrize("roles", [{}, {"group": "shop"}, {"time": "x"}, {"group": "shop", "time": "x"}])
def test_certify_keeps_a_seal_closed_however_the_table_is_given(roles):
    frame = FRAME.assign(shop=np.arange(1000) // 4, z=np.sin(FRAME.x), y=FRAME.x > 0.5)
    rules = Analysis.of_frame(frame, "y", seal=0.2, **roles).rules
    rules = replace(rules, boxes=BOXES)
    for X in (frame, frame.drop(columns="y")):
        assert certify(rules, X, frame.y).n_rows == 800
    with pytest.raises(InputError, match="not the very table"):
        certify(rules, frame.drop(columns="z"), frame.y)
    later = frame[:50].assign(x=frame.x + 1e-4, z=frame.z + 1)
    assert certify(rules, later, later.y, fresh=True).n_rows == 50


def test_only_a_request_ends_a_seal(sealed):
    with pytest.raises(InputError, match="--drop-seal"):
        Analysis.begin(CHANGED, sealed.rules)
    with pytest.raises(InputError, match="same rows sealed"):
        sealed.with_rules(Multibox(BOXES))
    dropped = Analysis.begin(CHANGED, sealed.rules, drop_seal=True)
    assert (dropped.visible.n_rows, dropped.rules.origin.seal.opened) == (1000, True)


@pytest.mark.parametrize(
    ("rules", "fraction"), [(Multibox(BOXES), 0.2), (Multibox(), 1.0), (Multibox(), -0.1), (Multibox(), 1e-9)]
)
def test_seals_that_would_mean_nothing_are_refused(rules, fraction):
    with pytest.raises(InputError):
        Analysis.begin(DATA, rules, fraction)


@pytest.mark.parametrize("declared_independent_at_first", [False, True])
def test_copies_do_not_leak_through_a_seal(declared_independent_at_first):
    random = np.random.default_rng(0)
    X, y = random.random((400, 2)).repeat(2, axis=0), random.integers(0, 2, 400).repeat(2)
    data = as_dataset(X, y)
    rules = Analysis.begin(replace(data, independent=declared_independent_at_first), seal=0.4).rules
    analysis = Analysis.begin(data, rules.with_origin(independent=False))
    seen = analysis.visible
    by_heart = Box(1, [Condition("x0", "in", seen.table["x0"].values[seen.labels.codes == 1])])
    certificate = analysis.with_boxes(Multibox([by_heart], 0)).open_seal().sealed_certificate
    assert certificate.error_upper > 0.5
    assert certificate.boxes[0].rows == 0


def test_groups_are_sealed_whole():
    groups = np.arange(1000) % 37
    rows = sealed_rows(replace(DATA, groups=as_labels(groups)), 0.2)
    assert 150 < rows.sum() <= 200
    assert not set(groups[rows]) & set(groups[~rows])


def customers(random):
    """15% of them have ten rows, scattered over the year."""
    who = np.repeat(np.arange(2000), np.where(random.random(2000) < 0.15, 10, 1))
    return pd.DataFrame(
        {"who": who, "day": random.integers(365, size=len(who)), "x": random.random(len(who))}
    )


def test_the_latest_groups_are_sealed_whatever_their_size():
    random = np.random.default_rng(0)
    frame = customers(random).assign(y=lambda rows: rows.x > 0.5)
    analysis = Analysis.of_frame(frame, "y", group="who", time="day")
    is_seen = frame.x.isin(analysis.visible.table["x"].values)
    seen, sealed = frame[is_seen].groupby("who"), frame[~is_seen].groupby("who")
    assert not set(seen.groups) & set(sealed.groups)
    assert (~is_seen).mean() == pytest.approx(0.2, abs=0.01)
    assert sealed.size().mean() == pytest.approx(seen.size().mean(), rel=0.05)
    for size in (1, 10):
        assert sealed.day.min()[sealed.size() == size].min() >= seen.day.min()[seen.size() == size].max()


def test_groups_that_follow_each_other_are_sealed_from_the_end():
    days = np.repeat(np.arange(20), np.arange(20) * 5 + 5)
    rows = sealed_groups(days, days.astype(float), 0.2)
    assert set(days[rows]) == {18, 19}


def test_entities_that_nobody_named_are_sealed_whole(tmp_path):
    X, y = worlds.DEPENDENT["80 drivers"](np.random.default_rng(0))
    data = as_dataset(X, y)
    Analysis.begin(data, seal=0.25).rules.save(tmp_path / "rules.json")
    analysis = Analysis.begin(data, Multibox.load(tmp_path / "rules.json"))
    assert analysis.visible.table["driver"].counts.tolist() == [25] * 60
    opened = analysis.with_boxes(Multibox([], True)).open_seal().sealed_certificate
    assert (opened.unit, opened.n_units) == ("'driver'", 20)


def test_the_latest_rows_of_a_series_are_bounded_by_blocks():
    broken = 0
    for seed in range(20):
        X, y = worlds.series(np.random.default_rng(seed), 0.9)
        analysis = Analysis.of_frame(X.assign(y=y, t=np.arange(2000)), "y", time="t")
        rules = Multibox([Box(True, [Condition("x0", ">", 0)])], False)
        opened = analysis.with_boxes(rules).open_seal().sealed_certificate
        assert opened.unit.startswith("stretch of")
        broken += opened.is_real or opened.error_upper < 0.5 or opened.boxes[0].precision_lower > 0.5
    assert broken <= 1


def test_a_time_column_seals_the_latest_rows_unasked():
    data = replace(DATA, times=Numbers("day", np.arange(1000.0)[::-1] // 7))
    seen = Analysis.begin(data).visible
    assert 800 <= seen.n_rows < 807
    assert seen.n_rows == (data.times.values <= seen.times.values.max()).sum()


def test_a_stored_seal_means_the_same_rows_in_every_release():
    assert fingerprint(DATA) == "cf26a55b61fc2b46990de919b0930f9f"
    assert np.flatnonzero(sealed_rows(DATA, 0.2))[:6].tolist() == [2, 4, 8, 9, 30, 32]
