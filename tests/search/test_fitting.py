import os
import subprocess
import sys
from datetime import datetime

import numpy as np
import polars as pl
import pytest

from luckybox import InputError, Multibox, search
from luckybox.table import as_dataset
from tests.search import naive


def exact_fit(data, goal):
    rules = search.fit(data, max_conditions=2, goal=goal, cautious=False, effort=10, n_jobs=1)
    assert rules.n_conditions <= 2
    return naive.answers_of(rules, data)


def rows_short_of_the_best(seed):
    classes = range(2 + seed % 2)
    data = naive.small_table(seed, len(classes), weighted=seed % 3 == 0)

    def right(answers):
        return (answers == data.labels.codes) @ naive.weights_of(data)

    return right(naive.every_answer(data, classes, classes)).max() - right(exact_fit(data, search.Accuracy()))


def test_it_finds_the_most_accurate_list_there_is_all_but_once():
    assert sum(map(rows_short_of_the_best, range(12))) in (0, 1)


@pytest.mark.parametrize("seed", range(4))
def test_it_finds_the_best_balanced_accuracy_there_is(seed):
    data = naive.small_table(seed, 3)
    truth = data.labels.codes

    def recalls(answers):
        return (answers == truth) @ (1 / np.bincount(truth)[truth])

    best = recalls(naive.every_answer(data, range(3), range(3))).max()
    assert recalls(exact_fit(data, search.BalancedAccuracy())) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(6))
def test_it_finds_the_most_recall_there_is_at_a_precision(seed):
    data = naive.small_table(seed)

    def hits(answers):
        right = (answers == 1) @ data.labels.codes
        return np.where(right >= 0.8 * (answers == 1).sum(axis=-1) - 1e-9, right, -1)

    assert hits(exact_fit(data, search.Recall(1, 0.8))) == hits(naive.every_answer(data, [1], [0])).max()


@pytest.mark.parametrize("seed", range(4))
def test_it_finds_the_fewest_alerts_there_are_at_a_recall(seed):
    data = naive.small_table(seed)

    def alerts(answers):
        is_enough = (answers == 1) @ data.labels.codes >= 0.7 * data.labels.codes.sum() - 1e-9
        return np.where(is_enough, (answers == 1).sum(axis=-1), np.inf)

    assert (
        alerts(exact_fit(data, search.Precision(1, 0.7))) == alerts(naive.every_answer(data, [1], [0])).min()
    )


@pytest.mark.parametrize("value", [None, "a"])
@pytest.mark.parametrize("seed", range(4))
def test_it_finds_the_greatest_catch_there_is_within_a_budget(seed, value):
    data = naive.small_table(seed)
    worth = data.labels.codes * (data.table[value].values if value else 1)

    def catch(answers):
        return np.where((answers == 1).mean(axis=-1) <= 0.2, (answers == 1) @ worth, -1)

    best = catch(naive.every_answer(data, [1], [0])).max()
    assert catch(exact_fit(data, search.Catch(1, 0.2, value))) == best


@pytest.mark.parametrize("seed", range(4))
def test_it_finds_the_fewest_errors_there_are_at_a_coverage(seed):
    data = naive.small_table(seed)

    def errors(answers):
        wrong = ((answers >= 0) & (answers != data.labels.codes)).sum(axis=-1)
        return np.where((answers >= 0).mean(axis=-1) >= 0.4, wrong, np.inf)

    best = errors(naive.every_answer(data, [0, 1], [-1, 0, 1])).min()
    assert errors(exact_fit(data, search.LowestError(0.4))) == best


@pytest.mark.parametrize(("n_rows", "least"), [(600, 0.95), (10_000, 0.995), (200_000, 0.9999)])
def test_it_sees_planted_boxes_through_noise(n_rows, least):
    X, y, _ = naive.planted(n_rows)
    rules = search.fit(as_dataset(X, y))
    fresh, _, clean = naive.planted(50_000, seed=1)
    assert (rules.classify(fresh) == clean).mean() > least


def test_edges_are_the_roundest_numbers_that_do_the_job():
    X, y, _ = naive.planted(100_000)
    rules = search.fit(as_dataset(X, y))
    assert sorted(each.value for box in rules.boxes for each in box.conditions) == [0.4, 0.5, 0.6, 0.7]


def test_a_checkerboard_is_found_among_hundreds_of_columns():
    X = np.random.default_rng(0).random((9000, 300))
    y = (X[:, 77] > 0.5) ^ (X[:, 211] > 0.5)
    assert (search.fit(as_dataset(X, y)).classify(X) == y).mean() > 0.99


@pytest.mark.parametrize("n_rows", [1000, 20_000])
def test_noise_gets_few_conditions(n_rows):
    random = np.random.default_rng(0)
    data = as_dataset(random.random((n_rows, 10)), random.random(n_rows) < 0.3)
    assert search.fit(data).n_conditions <= 2
    assert search.fit(data, cautious=False).n_conditions >= 8


def found(frame, y):
    return [str(box) for box in search.fit(as_dataset(pl.DataFrame(frame), y)).boxes]


def test_missing_can_be_the_signal():
    x = np.where(np.arange(200) % 4 == 0, np.nan, np.arange(200))
    assert found({"x": x}, np.isnan(x)) == ["True if x is missing"]


def test_a_set_of_categories_is_one_condition():
    kinds = np.tile(list("abcdefgh"), 40)
    assert found({"kind": kinds}, np.isin(kinds, ["b", "e", "g"])) == ["True if kind in ('b', 'e', 'g')"]


def test_a_boolean_is_tested_for_what_it_is():
    flags = np.arange(90) % 3 == 0
    assert found({"member": flags, "guest": ~flags}, flags)[0].endswith(("member is True", "guest is False"))


def test_a_telling_level_is_found_among_thousands():
    codes = np.where(np.arange(30_000) % 50 == 0, 4321, np.random.default_rng(0).integers(5000, size=30_000))
    assert found({"shop": [f"s{code}" for code in codes]}, codes == 4321) == ["True if shop is 's4321'"]


def test_a_date_edge_is_the_start_of_a_month():
    days = pl.datetime_range(datetime(2024, 1, 1), datetime(2024, 12, 31), "31h", eager=True)
    assert found({"day": days}, days >= datetime(2024, 9, 1)) == ["True if day >= 2024-09-01"]


def test_infinite_and_huge_values_get_finite_edges():
    x = np.tile([-np.inf, -1e308, 0, 5e-324, 1e308, np.inf], 20)
    rules = search.fit(as_dataset(x[:, None], x > 1))
    assert (rules.classify(x[:, None]) == (x > 1)).all()


def test_five_rows_in_five_thousand_are_found_by_the_default_goal():
    X = np.random.default_rng(0).random((5000, 3))
    data = as_dataset(X, X[:, 1] >= np.sort(X[:, 1])[-5])
    said = search.fit(data, goal=search.default_goal(data)[0]).classify(X)
    assert said[data.labels.codes == 1].all()
    assert said.mean() < 0.01


@pytest.mark.parametrize("n_rare", [5, 30, 100])
@pytest.mark.parametrize("seed", range(4))
def test_a_rare_class_behind_one_edge_gets_no_other_condition(n_rare, seed):
    X = np.random.default_rng(seed).random((5000, 6))
    y = X[:, 1] >= np.sort(X[:, 1])[-n_rare]
    assert search.fit(as_dataset(X, y), goal=search.BalancedAccuracy()).n_conditions == 1


def test_many_ordered_classes_are_all_found():
    X = np.random.default_rng(1).random((2000, 2))
    grades = (X[:, 0] * 12).astype(int)
    assert np.mean(search.fit(as_dataset(X, grades), max_conditions=22).classify(X) == grades) > 0.99


@pytest.mark.parametrize("decimals", [[0.1, 0.2, 0.3], [0.7, 0.8, 0.9], [0.671, 0.672, 0.673]])
@pytest.mark.parametrize("labels", ["abb", "aab"])
def test_rules_from_float32_values_hold_for_the_decimals_that_they_print_as(decimals, labels):
    X = np.array(decimals * 50)[:, None]
    rules = search.fit(as_dataset(X.astype(np.float32), list(labels) * 50))
    assert rules.classify(X).tolist() == rules.classify(X.astype(np.float32)).tolist() == list(labels) * 50


@pytest.mark.parametrize("n_rows", [300, 30_000])
def test_a_weight_is_as_many_copies_of_its_row(n_rows):
    X, y, _ = naive.planted(n_rows, noise=0.2)
    weights = np.random.default_rng(1).integers(4, size=n_rows)
    copies = as_dataset(X.repeat(weights, axis=0), y.repeat(weights))
    assert search.fit(as_dataset(X, y, sample_weight=weights)) == search.fit(copies)


def test_the_order_of_a_small_tables_rows_does_not_matter():
    X, y, _ = naive.planted(400, noise=0.25)
    assert search.fit(as_dataset(X, y)) == search.fit(as_dataset(X[::-1], y[::-1]))


@pytest.mark.parametrize("shape", [(500, 6), (150_000, 6), (3000, 100)])
def test_the_rules_do_not_depend_on_the_threads(shape):
    data = as_dataset(*naive.planted(*shape, noise=0.35)[:2])
    assert len({search.fit(data, n_jobs=threads) for threads in (1, 2, 5)}) == 1


def test_the_rules_are_the_same_in_every_process():
    script = "import luckybox as lb; print(lb.search.fit(lb.example(), goal=lb.search.BalancedAccuracy()))"
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(("conditions", "boxes"), [(0, None), (3, None), (10, 1), (10, 0)])
def test_the_limits_hold(conditions, boxes):
    rules = search.fit(as_dataset(*naive.planted(2000)[:2]), max_conditions=conditions, max_boxes=boxes)
    assert rules.n_conditions <= conditions
    assert boxes is None or len(rules.boxes) == boxes


@pytest.mark.parametrize("goal", [search.Recall(1, 0.88), search.Catch(1, 0.05), search.LowestError(0.5)])
def test_a_constraint_holds_on_every_row_and_not_just_the_sample(goal):
    X, y, _ = naive.planted(120_000)
    data = as_dataset(X, y)
    answers = naive.answers_of(search.fit(data, goal=goal), data)
    match goal:
        case search.Recall():
            assert 0.88 <= y[answers == 1].mean() < 0.9
        case search.Catch():
            assert 0.045 < (answers == 1).mean() <= 0.05
        case search.LowestError():
            assert 0.5 <= (answers >= 0).mean() < 0.52


def test_kept_boxes_stay_and_the_limit_counts_only_new_ones():
    X, y, clean = naive.planted(10_000)
    keep = Multibox.from_sql("CASE WHEN x5 > 0.6001 AND x4 < 0.5001 THEN 1 ELSE 0 END")
    rules = search.fit(as_dataset(X, y), keep=keep, max_conditions=2)
    assert rules.boxes[-1] == keep.boxes[0]
    assert (rules.classify(X) == clean).mean() > 0.99


@pytest.mark.parametrize("goal", [None, search.BalancedAccuracy(), search.Catch(1, 0.5)])
def test_kept_boxes_with_no_default_get_one(goal):
    X, y, _ = naive.planted(10_000)
    data, kept = as_dataset(X, y), "CASE WHEN x5 > 0.6001 AND x4 < 0.5001 THEN 1 {} END"
    rules = search.fit(data, goal=goal, keep=Multibox.from_sql(kept.format("")), max_conditions=2)
    assert rules.default == 0
    assert rules == search.fit(
        data, goal=goal, keep=Multibox.from_sql(kept.format("ELSE 0")), max_conditions=2
    )


@pytest.mark.parametrize("goal", [search.Net(), search.LowestError(0.3)])
def test_kept_boxes_get_no_default_from_a_goal_that_abstains(goal):
    keep = Multibox.from_sql("CASE WHEN x5 > 0.6001 AND x4 < 0.5001 THEN 1 END")
    assert search.fit(as_dataset(*naive.planted(1000)[:2]), goal=goal, keep=keep).default is None


def test_progress_rises_and_can_stop_the_search():
    data, shares = as_dataset(*naive.planted(300)[:2]), []
    search.fit(data, progress=shares.append)
    assert len(shares) > 2
    assert shares == sorted(shares)
    with pytest.raises(ZeroDivisionError):
        search.fit(data, progress=lambda share: 1 / 0)


@pytest.mark.parametrize(
    "setting",
    [{"max_conditions": -1}, {"max_conditions": 2.5}, {"max_boxes": -1}, {"effort": 0}, {"n_jobs": 0}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        search.fit(naive.small_table(0), **setting)


def test_kept_boxes_keep_every_row_that_they_decide():
    X, y, _ = naive.planted(3000)
    keep = Multibox.from_sql("CASE WHEN x3 > 0.5 THEN 0 ELSE 0 END")  # wrong on many of its rows
    rules = search.fit(as_dataset(X, y), keep=keep)
    assert len(rules.boxes) > 1
    assert ((rules.decide(X) == len(rules.boxes) - 1) == (keep.decide(X) == 0)).all()


@pytest.mark.parametrize("last_low", [2, 3, 5, 7])
def test_an_edge_gives_the_same_answers_on_a_float32_copy(last_low):
    tenths = np.random.default_rng(0).integers(0, 10, (500, 1))
    rules = search.fit(as_dataset(tenths / 10, tenths[:, 0] > last_low))
    assert (rules.classify((tenths / 10).astype(np.float32)) == (tenths[:, 0] > last_low)).all()


def test_few_fits_of_one_faint_edge_among_noise_have_a_junk_condition():
    columns = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        X = random.random((720, 10))
        y = random.random(720) < np.where(X[:, 0] > 0.5, 0.65, 0.3)
        columns.append(search.fit(as_dataset(X, y), n_jobs=1).columns)
    assert all("x0" in each for each in columns)
    assert sum(len(each) > 1 for each in columns) <= 3


def test_columns_that_matter_only_together_are_not_taken_for_junk():
    random = np.random.default_rng(0)
    X = random.random((720, 10))
    y = (X[:, 2] > 0.5) ^ (X[:, 7] > 0.5) ^ (random.random(720) < 0.15)
    assert sorted(search.fit(as_dataset(X, y)).columns) == ["x2", "x7"]
