"""In worlds whose rows hang together no list is plainly real, and innocent worlds lose nothing."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from luckybox import Box, Condition, Multibox, MultiboxClassifier, certify
from luckybox.dependence.doubts import Dependence, series_doubts
from luckybox.dependence.units import Units
from luckybox.table import Numbers, as_dataset
from luckybox.table.shuffle import first_rows
from tests.dependence import worlds

SEEDS = range(2)


def make(name, seed=0):
    return (worlds.DEPENDENT | worlds.INDEPENDENT)[name](np.random.default_rng(seed))


def greedy(X, y):
    """The certificate of a list from a search that took the rows to be independent."""
    rules = MultiboxClassifier(max_conditions=8, class_weight="balanced", reserve=False).fit(X, y).multibox_
    return certify(Multibox(rules.boxes, rules.default), X, y)


@pytest.mark.parametrize("name", worlds.DEPENDENT)
def test_unrelated_labels_are_not_plainly_real(name):
    for seed in SEEDS:
        certificate = greedy(*make(name, seed))
        assert certificate.doubts or not certificate.is_real
        assert not certificate.is_real or "smote" in name or name == "random walks"


@pytest.mark.parametrize("name", worlds.INDEPENDENT)
def test_independent_rows_lose_nothing(name):
    for seed in SEEDS:
        certificate = greedy(*make(name, seed))
        assert (certificate.is_real, certificate.doubts) == (True, ())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("16 patients", "'patient_id'"),
        ("6 sites", "'site'"),
        ("noisy drivers", "'driver'"),
        ("numbered patients", "'patient_nbr'"),
        ("40 rows copied", "distinct row"),
        ("stamped copies", "distinct row"),
        ("oversampled flags", "distinct row"),
        ("series at 0.98", "stretch of 100 rows"),
    ],
)
def test_what_goes_whole_to_one_side(name, expected):
    data = as_dataset(*make(name))
    assert Dependence(data).units.name == expected
    assert Dependence(replace(data, independent=True)).units is None


def test_an_entity_is_found_under_any_name_or_type():
    X, y = make("16 patients")
    for values in (X.patient_id / 7, "#" + X.patient_id.astype(str), pd.to_datetime(X.patient_id, unit="D")):
        data = as_dataset(X.drop(columns="patient_id").assign(z=values), y)
        assert Dependence(data).units == Units("entity", ("z",))


def test_a_box_of_values_that_fix_another_column_is_qualified():
    X, y = worlds.entities(np.random.default_rng(0), "driver", 16, 100, "d{}".format, noise=0.1)
    X.iloc[:, 1:8] = np.random.default_rng(1).normal(size=(1600, 7))
    rules = Multibox([Box(True, [Condition("driver", "in", sorted(set(X.driver[y])))])], False)
    assert "--group driver" in certify(rules, X, y).cures[0]
    assert not certify(rules, X.drop(columns="x0"), y).doubts


def test_a_name_alone_is_no_evidence():
    random = np.random.default_rng(0)
    X, y = worlds.signal(random)
    X = X.assign(word_freq_email=(X.x0.clip(0) / 2).round(2), customer_id=random.integers(200, size=2000))
    assert not greedy(X, y).doubts


def test_copies_count_only_for_the_box_that_rests_on_them():
    X, y = make("one rare copy")
    value = round(X.x0.mode()[0], 3)
    around = Multibox(
        [
            Box(
                True,
                [
                    Condition("x0", ">", round(value - 0.002, 3)),
                    Condition("x0", "<", round(value + 0.002, 3)),
                ],
            )
        ],
        False,
    )
    certificate = certify(around, X, y)
    assert (certificate.is_real, certificate.unit) == (False, "distinct row")
    assert certify(around, X, y, independent=True).is_real
    assert not certify(Multibox([Box(True, [Condition("x0", ">", value + 0.02)])], False), X, y).doubts


def test_one_busy_customer_in_a_box():
    random = np.random.default_rng(0)
    X, y = (
        worlds.frame(random.random((10_000, 3)), customer_id=np.arange(10_000)),
        random.random(10_000) < 0.5,
    )
    X.loc[:39, "customer_id"], X.loc[:39, "x0"], y[:40] = 0, 2 + random.random(40), True
    order = random.permutation(10_000)
    certificate = certify(Multibox([Box(True, [Condition("x0", ">", 2)])], False), X.iloc[order], y[order])
    assert certificate.unit == "'customer_id'"
    assert certificate.boxes[0].precision_lower < 0.5


def test_a_shuffled_series_is_found_by_its_times():
    X, y = make("series at 0.98")
    order = np.random.default_rng(0).permutation(2000)
    data = as_dataset(X.iloc[order], y[order])
    timed = replace(data, times=Numbers("t", order.astype(float)))
    units = Dependence(timed).units
    assert (Dependence(data).units, units) == (None, Units("blocks", ("t",), 100))
    assert len(set(zip(units.number(timed), order // 100, strict=True))) == 20


def test_a_sample_and_a_stretch_tell_what_the_whole_table_does():
    data = as_dataset(*worlds.series(np.random.default_rng(0), 0.9, 30_000))
    stretch, sample = data.take(slice(8192)), data.take(np.sort(first_rows(30_000, 4096)))
    whole = Dependence(data).general
    assert whole[0].units.kind == "blocks"
    assert Dependence(sample, 30_000, stretch).general == whole
    assert (
        series_doubts(Multibox([Box(True, [Condition("x0", ">", 0)])]), stretch, 30_000)[0].units.length >= 30
    )


def test_units_are_numbered_as_they_first_appear():
    data = as_dataset(
        pd.DataFrame({"a": ["z", None, "b", "z", None]}), [0, 1, 0, 1, 0], groups=[9, 3, 9, 1, 3]
    )
    assert Units("entity", ("a",)).number(data).tolist() == [0, 1, 2, 0, 1]
    assert Units("group", ("groups",)).number(data).tolist() == [0, 1, 0, 2, 1]
    timed = replace(data, times=Numbers("t", np.array([5.0, 1, 1, 1, 2])))
    assert Units("blocks", ("t",), 2).number(timed).tolist() == [0, 1, 1, 1, 2]


@pytest.mark.parametrize("n_rows", [1, 2, 3, 60])
def test_tiny_and_odd_tables(n_rows):
    X = pd.DataFrame({"id": 1, "a": np.nan, "b": np.inf, "c": "x", "d": np.arange(n_rows) % 2})
    assert not Dependence(as_dataset(X, np.arange(n_rows) % 2)).general
