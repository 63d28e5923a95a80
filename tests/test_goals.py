import numpy as np
import polars as pl
import pytest

from luckybox import InputError, Multibox, search
from luckybox.table import as_dataset

DATA = as_dataset(
    pl.DataFrame({"x": [1, 2, 3, 4, 5, 6], "debt": [0, 0, 0, 0, -1, 0], "kind": list("aabbcc")}),
    ["ok", "ok", "ok", "bad", "ok", "bad"],
)
ALERTS = Multibox.from_sql("CASE WHEN x > 4 THEN 'bad' ELSE 'ok' END")


@pytest.mark.parametrize(
    ("goal", "figure"),
    [
        (search.Accuracy(), 4 / 6),
        (search.Accuracy({"bad": 3}), 6 / 10),
        (search.BalancedAccuracy(), (3 / 4 + 1 / 2) / 2),
        (search.Recall("bad", 0.5), 1 / 2),
        (search.Catch("bad", 0.5, "x"), 6 / 10),
    ],
)
def test_each_goal_measures_its_own_figure(goal, figure):
    assert goal.measure(ALERTS, DATA) == pytest.approx(figure)


def test_lowest_error_counts_only_the_rows_answered():
    assert search.LowestError(0.3).measure(Multibox(ALERTS.boxes), DATA) == 0.5


@pytest.mark.parametrize(("positives", "goal"), [(1, search.BalancedAccuracy()), (20, search.Accuracy())])
def test_a_rare_class_changes_the_default_goal_and_it_says_so(positives, goal):
    chosen, why = search.default_goal(as_dataset(np.zeros((100, 1)), np.arange(100) < positives))
    assert chosen == goal
    assert ("1.0% of the rows are True" in why) == (positives == 1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: search.Recall("bad", 80), "share above 0"),
        (lambda: search.Recall("bda", 0.8), "'bad'"),
        (lambda: search.Catch("bad", 0.1, "debt"), "zero or more"),
        (lambda: search.Catch("bad", 0.1, "kind"), "finite numbers"),
        (lambda: search.Accuracy({"ok": -1}), "weight of class 'ok'"),
        (lambda: search.LowestError(0), "coverage"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make().payoffs(DATA)
