from itertools import combinations

import numpy as np
import polars as pl
import pytest

from luckybox import InputError, Multibox, rank_views
from luckybox.search import views
from luckybox.table import as_dataset
from tests.search import naive


@pytest.mark.parametrize("seed", range(6))
def test_every_pair_gets_the_score_of_its_best_rectangle(seed):
    random = np.random.default_rng(seed)
    X, y = random.integers(5, size=(120, 6)), random.integers(2 + seed % 3, size=120)
    weights = random.random(120) if seed % 2 else np.ones(120)
    ranked = rank_views(as_dataset(X, y, sample_weight=weights))
    best = {
        (f"x{i}", f"x{j}"): naive.best_rectangle(X[:, i], X[:, j], y, weights)
        for i, j in combinations(range(6), 2)
    }
    assert {(view.x, view.y): view.score for view in ranked} == pytest.approx(best)
    assert [view.score for view in ranked] == sorted((view.score for view in ranked), reverse=True)


@pytest.mark.parametrize("seed", range(10))
def test_a_views_box_earns_its_score_with_categories_and_gaps(seed):
    data = naive.small_table(seed, 2 + seed % 2, weighted=True)
    for view in rank_views(data):
        holds = naive.inside(view.box.conditions, data)
        score = naive.rectangle_score(holds, data.labels.codes == view.label, data.weights)
        assert score == pytest.approx(view.score)


def checkerboard(n_rows, n_columns):
    random = np.random.default_rng(0)
    X = random.random((n_rows, n_columns))
    y = (X[:, 3] > 0.5) ^ (X[:, 8] > 0.5)
    X[:, 0] += 0.2 * y
    return X, y


def test_a_checkerboard_comes_before_a_column_that_shows_alone():
    first, second = rank_views(*checkerboard(3000, 12), top=2)
    assert (first.x, first.y, second.x) == ("x3", "x8", "x0")


def test_a_first_pass_on_a_sample_finds_the_same_best_pairs(monkeypatch):
    X, y = checkerboard(20_000, 40)
    exact = rank_views(X, y, top=5)
    monkeypatch.setattr(views, "_WORK_TO_SHORTLIST", 0)
    monkeypatch.setattr(views, "_WORK_PER_ROUND", 0)
    assert rank_views(X, y, top=5) == exact


def test_missed_by_looks_past_what_the_boxes_hold():
    X, y, _ = naive.planted(5000)
    drawn = Multibox.from_sql("CASE WHEN x5 > 0.6 AND x4 < 0.5 THEN 1 ELSE 0 END")
    (before,), (after,) = (rank_views(X, y, missed_by=rules, top=1) for rules in (None, drawn))
    assert "x5" in (before.x, before.y)
    assert (after.x, after.y) == ("x2", "x3")


def test_boxes_that_miss_nothing_leave_nothing_to_see():
    X, y, _ = naive.planted(100)
    ranked = rank_views(X, y, missed_by=Multibox.from_sql("CASE WHEN x0 > -1 THEN 1 END"))
    assert {view.score for view in ranked} == {0}


def test_the_rectangles_are_for_the_rare_class_unless_asked():
    X = np.random.default_rng(0).random((4000, 3))
    y = np.where((X[:, :2] > 0.99).any(axis=1), "fraud", "ok")
    assert {view.label for view in rank_views(X, y)} == {"fraud"}
    assert {view.label for view in rank_views(X, y, label="ok")} == {"ok"}


def test_a_tie_goes_to_the_smaller_class():
    x = np.arange(100)
    assert str(rank_views(pl.DataFrame({"x": x // 10}), x >= 30)[0].box) == "False if x <= 2"


def test_the_ranking_does_not_depend_on_the_threads():
    X, y = checkerboard(20_000, 12)
    assert rank_views(X, y, n_jobs=1) == rank_views(X, y, n_jobs=3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"y": None}, "labels"), ({"y": [1] * 4}, "one class"), ({"top": 0}, "top"), ({"label": 7}, "class")],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        rank_views(np.eye(4), **{"y": [0, 1, 0, 1]} | settings)


def test_distinct_views_show_each_box_once_and_none_for_the_default():
    X = np.random.default_rng(0).random((2000, 8))
    y, rules = (X[:, 0] > 0.7) | ((X[:, 1] > 0.6) & (X[:, 2] > 0.6)), Multibox(default=False)
    views = rank_views(X, y, missed_by=rules, top=5, distinct=True)
    assert [view.x == "x0" for view in views].count(True) == 1
    assert ("x1", "x2") in [(view.x, view.y) for view in views]
    assert all(view.label is True for view in views)
