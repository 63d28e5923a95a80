import json
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from luckybox import Box, Condition, InputError, Multibox
from luckybox.analysis import Analysis
from luckybox.bounds import upper
from luckybox.guards.watch import Bet, watch
from luckybox.rules.provenance import Promise
from luckybox.table import as_dataset

BOXES = [Box("a", [Condition("x0", "<", 0.3)]), Box("b", [Condition("x0", ">", 0.7)])]


def batch(seed, n=1000, right=(0.9, 0.9), copies=1, **options):
    random = np.random.default_rng(seed)
    X = random.random((n, 3))
    high = X[:, 0] > 0.5
    y = np.where(high == (random.random(n) < np.where(high, right[1], right[0])), "b", "a")
    return as_dataset(X.repeat(copies, axis=0), y.repeat(copies), **options)


@pytest.fixture(scope="module")
def rules():
    data, drawn = batch(0, 20_000), Multibox(BOXES)
    return Analysis.begin(data, drawn).remembered()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "watch.json"


def test_a_fall_after_a_long_good_run_is_caught_at_once_and_stays(rules, path):
    assert not any(watch(rules, batch(seed), path).alarm for seed in range(1, 31))
    fell = watch(rules, batch(31, right=(0.9, 0.68)), path)
    assert (fell.alarm, fell.fallen, fell.n_batches, fell.n_rows) == (True, [2], 31, 31_000)
    assert fell.lines[0].startswith("Alarm: box 2 has fallen below its certified precision of 8")
    assert json.loads(json.dumps(watch(rules, batch(32), path).to_dict()))["fallen"] == [2]


def test_a_slight_fall_adds_up_over_small_batches(rules, path):
    alarms = [watch(rules, batch(seed, 100, right=(0.79, 0.9)), path).alarm for seed in range(1, 61)]
    assert (alarms[0], alarms[-1]) == (False, True)


def test_the_same_batch_counts_once_in_any_order(rules, path):
    data = batch(1, 200, right=(0.8, 0.8))
    first = watch(rules, data, path)
    saved = path.read_bytes()
    again = watch(rules, data.take(np.random.default_rng(0).permutation(200)), path)
    assert (first.repeated, again.repeated, again.n_rows, path.read_bytes()) == (0, 200, 200, saved)
    assert "counted once" in again.lines[-2]


def test_of_a_growing_log_only_new_rows_count(rules, path):
    log = batch(1)
    counted = [watch(rules, log.take(slice(n)), path).n_rows for n in (300, 700, 700, 300, 1000)]
    assert counted == [300, 700, 700, 700, 1000]


def test_of_overlapping_windows_only_new_rows_count(rules, path):
    log = batch(1)
    X = {name: log.table[name].values for name in log.table.names} | {"shop": np.arange(1000).astype(str)}
    frame, labels = pd.DataFrame(X), np.array(log.labels.levels)[log.labels.codes]
    windows = [slice(0, 300), slice(100, 400), slice(700, 900), slice(150, 350), slice(0, 1000)]
    counted = [watch(rules, as_dataset(frame[rows], labels[rows]), path).n_rows for rows in windows]
    assert counted == [300, 400, 600, 600, 1000]


@pytest.mark.parametrize("n_values", [5, 3000, 500_000])
def test_rows_that_are_equal_by_chance_all_count(rules, path, n_values):
    random = np.random.default_rng(0)
    for _ in range(10):
        X = random.integers(n_values, size=(500, 1)) / n_values
        watched = watch(rules, as_dataset(X, random.choice(["a", "b"], 500)), path)
    assert watched.n_rows == 5000


def test_copies_and_groups_count_once(rules, tmp_path):
    plain = watch(rules, batch(1, 200), tmp_path / "plain.json")
    for name, options in [("distinct row", {}), ("'groups'", {"groups": np.arange(1000) // 5})]:
        copied = watch(rules, batch(1, 200, copies=5, **options), tmp_path / f"{len(options)}.json")
        assert (copied.unit, copied.n_rows) == (name, 1000)
        for bet, expected in zip(copied.bets, plain.bets, strict=True):
            assert bet.log_wealth == pytest.approx(expected.log_wealth)


def test_every_row_of_a_group_has_a_say(rules, tmp_path):
    data, wealths = batch(1, 12, right=(1, 1), groups=[0] * 12), set()
    for row in np.flatnonzero(data.table["x0"].values > 0.7):
        labels = np.array(data.labels.levels)[data.labels.codes]
        labels[row] = "a"
        changed = as_dataset(data.table, labels, groups=data.groups)
        wealths.add(round(watch(rules, changed, tmp_path / f"{row}.json").bets[1].log_wealth[0], 9))
    assert len(wealths) == 1
    assert wealths.pop() > watch(rules, data, tmp_path / "right.json").bets[1].log_wealth[0]


def visits(random, is_hard, column):
    """A day on which half of the customers come once. The rules are always wrong about the hard ones."""
    who = random.permutation(len(is_hard))[: len(is_hard) // 2]
    X = pd.DataFrame({"x0": 0.8 + random.random(len(who)) / 10, column: [f"c{each}" for each in who]})
    return as_dataset(X, np.where(is_hard[who], "a", "b"), groups=X[column] if column == "group" else None)


@pytest.mark.parametrize("column", ["group", "shopper"])
def test_customers_who_return_raise_no_false_alarm_and_still_show_a_fall(tmp_path, column):
    rules = Multibox(BOXES[1:])
    rules = rules.with_origin(promise=Promise(rules.digest, 0.05, 0.2, (0.8,)))
    random, is_hard = np.random.default_rng(0), np.arange(200) < 50  # 25% for a promised 20%: plain bad luck
    path = tmp_path / "watch.json"
    quiet = [watch(rules, visits(random, is_hard, column), path) for _ in range(40)][-1]
    assert (quiet.alarm, quiet.returning) == (False, 100)
    assert watch(rules, visits(random, np.arange(200) < 130, column), path).fallen == [1]

    as_rows = (replace(visits(random, is_hard, "shopper"), independent=True) for _ in range(40))
    assert [watch(rules, day, tmp_path / "rows.json") for day in as_rows][-1].alarm


def test_batches_fed_at_once_are_all_counted(rules, path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: watch(rules, batch(seed), path), range(1, 13)))
    assert watch(rules, batch(13), path).n_rows == 13_000


def test_a_batch_of_one_class(rules, path):
    data = batch(1)
    assert watch(rules, as_dataset(data.table, ["b"] * 1000), path).fallen == [1]


def test_a_failing_default_alarms_for_the_whole_list(path):
    data, drawn = batch(0, 5000), Multibox([Box("b", [Condition("x0", ">", 0.5)])], "a")
    fell = watch(Analysis.begin(data, drawn).remembered(), batch(1, right=(0.4, 0.9)), path)
    assert (fell.alarm, fell.fallen) == (True, [])
    assert "list as a whole" in fell.lines[0]


def test_false_alarms_over_a_whole_run_at_exactly_the_promise():
    random, alarms, naive = np.random.default_rng(0), 0, 0
    too_few = max(k for k in range(200) if upper(k, 200) < 0.8)
    for _ in range(200):
        claims, counts = [Bet(promised=0.8) for _ in range(3)], random.binomial(200, 0.8, (30, 3))
        wealths = [
            claim.play(number, 200, right)
            for number, rights in enumerate(counts.tolist(), 1)
            for claim, right in zip(claims, rights, strict=True)
        ]
        alarms += max(wealths) >= math.log(3 / 0.05)
        naive += (counts <= too_few).any()
    assert (alarms <= 10, naive > 150) == (True, True)


def test_what_cannot_be_watched_is_refused(rules, path):
    for refused, data, cause in [
        (Multibox(BOXES), batch(1), "no certified precision"),
        (replace(rules, boxes=BOXES[:1]), batch(1), "no certified precision"),
        (rules, batch(0, 20_000), "rows of this table"),
        (rules, batch(1, sample_weight=np.arange(1, 1001)), "weights"),
    ]:
        with pytest.raises(InputError, match=cause):
            watch(refused, data, path)
    assert not path.exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3, "more": 1}, "newer than"),
        ({"format": "luckybox rules"}, "not a watch file"),
        ({"claims": [{"promised": 7}]}, "damaged"),
        ({"claims": []}, "other rules"),
        ({"rules": "0" * 16}, "other rules"),
        ({"delta": 0.2}, "cannot change"),
    ],
)
def test_a_file_that_does_not_fit_is_left_alone(rules, path, change, cause):
    watch(rules, batch(1), path)
    text = json.dumps(json.loads(path.read_text()) | change)
    path.write_text(text)
    with pytest.raises(InputError, match=cause):
        watch(rules, batch(2), path)
    assert path.read_text() == text
