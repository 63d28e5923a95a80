import numpy as np
import pandas as pd
import polars as pl
import pytest

from luckybox import InputError
from luckybox.table import as_table, mistakes, prepare, screening
from luckybox.table.screening import leak_notes
from luckybox.table.target import Target
from tests.cells import cells

N = 300


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "Loss": random.integers(2000, size=N) + 0.5,
            "paid out": random.random(N),
            "region": random.choice(["NA", "EU"], N),
            "day": pd.date_range("2024-01-01", periods=N),
            "y": random.choice(["yes", "no"], N),
        }
    )


def test_useless_columns_are_left_out_but_still_on_offer(frame):
    frame = frame.assign(
        nothing=np.nan,
        same=7,
        word="a",
        row_id=range(N),
        key=[f"k{row}" for row in range(N)],
        rank=range(N),
        flag=[1.0, np.nan] * (N // 2),
    )
    data = prepare(frame, "Y")
    assert data.n_rows == N
    assert data.left_out == {"nothing", "same", "word", "row_id", "key"}
    assert set(data.table.names) == set(frame) - {"y"}
    assert "Left out, empty: 'nothing'." in data.notes
    assert "Left out, like an ID: 'row_id', 'key'." in data.notes
    assert prepare(frame, "y", learning=False).left_out == data.left_out


def test_groups_and_times_follow_the_labelled_rows(frame):
    frame.loc[:9, "y"] = None
    data = prepare(frame.assign(tags=[[1]] * N), "y", group="REGION", time="day", leave_out=["tags"])
    assert cells(data.groups) == list(frame.region[10:])
    assert cells(data.times) == list(frame.day[10:])
    assert data.features.names == ["Loss", "paid out"]
    assert "Rows with no label, left out: 10." in data.notes


def test_a_column_that_gives_the_target_away_is_named(frame):
    is_yes = frame.y == "yes"
    leaky = frame.assign(refund=np.where(is_yes, frame.Loss, 0), code=is_yes.map({True: "a", False: "b"}))
    assert any("Gives the target away: 'refund', 'code'." in note for note in leak_notes(prepare(leaky, "y")))
    assert leak_notes(prepare(frame, "y")) == []


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (np.arange(N), "300 classes in 300 rows, so it looks like an ID"),
        ("paid out", 'cut it with a target such as: "paid out" > 0'),
        (["a"] * N, "only one class, 'a'"),
        ([None] * N, "empty in every row"),
        ("los", "no column 'los'; the nearest is 'Loss'"),
        (["a", "b"], "must match"),
    ],
)
def test_bad_targets(frame, target, message):
    with pytest.raises(InputError, match=message):
        prepare(frame, target)


def test_a_later_batch_may_have_one_class(frame):
    assert prepare(frame, ["a"] * N, learning=False).labels.levels == ("a",)


def test_limits_on_classes_and_levels(monkeypatch):
    rows = np.arange(4 * screening.MOST_CLASSES)
    assert len(prepare(rows[:, None], rows % screening.MOST_CLASSES).labels.levels) == screening.MOST_CLASSES
    with pytest.raises(InputError, match="more than 1,000 classes"):
        prepare(rows[:, None], rows % (screening.MOST_CLASSES + 1), learning=False)
    monkeypatch.setattr(screening, "MOST_LEVELS", 99)
    data = prepare(pd.DataFrame({"x": rows, "shop": pd.Categorical(rows % 100)}), rows // 7 % 2)
    assert "Left out, with more than 99 categories: 'shop'." in data.notes


@pytest.mark.parametrize(
    ("target", "expected", "used"),
    [
        ("loss > 1000", lambda f: f.Loss > 1000, {"Loss"}),
        (
            "loss * \"paid out\" >= 300 AND region = 'NA'",
            lambda f: (f.Loss * f["paid out"] >= 300) & (f.region == "NA"),
            {"Loss", "paid out", "region"},
        ),
        ("day >= '2024-03-01'", lambda f: f.day >= "2024-03-01", {"day"}),
        ("y IN ('yes')", lambda f: f.y == "yes", {"y"}),
        (
            "CASE WHEN loss < 500 THEN 'low' ELSE 'high' END",
            lambda f: np.where(f.Loss < 500, "low", "high"),
            {"Loss"},
        ),
    ],
)
def test_target_expressions(frame, target, expected, used):
    data = prepare(pl.from_pandas(frame), target)
    assert cells(data.labels) == list(expected(frame))
    assert set(data.table.names) == set(frame) - used


def test_an_expression_on_a_missing_value_gives_no_label(frame):
    frame.loc[:4, "Loss"] = np.nan
    assert prepare(frame, "loss > 1000").n_rows == N - 5


@pytest.mark.parametrize(
    "target",
    [
        "loss > (SELECT 1)",
        "loss > 1; SELECT 1",
        "loss IN (SELECT 1)",
        "loss IN arrays",
        "loss > random()",
        "getenv('HOME') = region",
        "arrays.loss > 1",
        "loss > 1) FROM arrays --",
        "1 > 0",
        "region > 5",
        "(" * 5000 + "loss > 1" + ")" * 5000,
    ],
    ids=lambda target: target[:30],
)
def test_a_target_can_only_compute_on_its_row(frame, target):
    with pytest.raises(InputError, match="target"):
        prepare(frame, target)


def test_mistakes():
    assert mistakes(pd.Series(["a", "b", None, "b"]), ["a", "a", "a", None]).tolist() == [
        "right",
        "wrong",
        None,
        "wrong",
    ]
    assert mistakes([0, 1], np.array([False, False])).tolist() == ["right", "wrong"]
    assert mistakes([1.0, 2.0, 3.0], [1.4, 2.6, np.nan], tolerance=0.5).tolist() == [
        "right",
        "wrong",
        "wrong",
    ]
    for predicted in (["0", "1"], [0.0, 0.7]):
        with pytest.raises(InputError, match="not among the true labels"):
            mistakes([0, 1], predicted)


def test_a_ratio_over_zero_passes_a_comparison_but_is_no_amount():
    frame = pd.DataFrame({"a": [1.0, 1.0, 4.0, 2.0], "b": [0.0, 1.0, 1.0, 1.0], "x": [1, 2, 3, 4]})
    assert cells(prepare(frame, "a / b > 3").labels) == [True, False, True, False]
    amounts = Target.parse("a / b", frame.columns).amounts(as_table(frame))
    assert amounts.missing().tolist() == [True, False, False, False]
