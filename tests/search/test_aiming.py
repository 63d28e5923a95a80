import numpy as np
import pytest

from luckybox import Multibox, search
from luckybox.goals import confusion
from luckybox.search.fitting import aimed_fit
from luckybox.table import as_dataset


def world(n_rows, seed, steepness=1.5):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 8))
    return as_dataset(X, (random.logistic(size=n_rows) < steepness * (X[:, 0] + X[:, 1]) - 3).astype(int))


@pytest.mark.parametrize(("goal", "axis"), [(search.Precision(1, 0.9), 1), (search.Recall(1, 0.6), 0)])
def test_a_target_holds_on_new_rows_about_as_often_as_not(goal, axis):
    new = world(20_000, 99)

    def misses(**options):
        lists = (
            search.fit(world(600, seed), goal=goal, max_conditions=6, n_jobs=1, **options)
            for seed in range(8)
        )
        counts = (confusion(rules, new) for rules in lists)
        return np.array([each[1, 1] / each.sum(axis=axis)[1] - goal.target for each in counts])

    aimed = misses()
    assert misses(cautious=False).mean() < -0.06
    assert abs(aimed.mean()) < 0.04
    assert 2 <= (aimed >= 0).sum() <= 7


def test_a_target_out_of_reach_gives_the_nearest():
    data = world(2000, 0, steepness=0.7)
    nearest = aimed_fit(data, goal=search.Recall(1, 0.95), n_jobs=1).nearest
    assert 0.1 < nearest < 0.6
    assert aimed_fit(data, goal=search.Recall(1, nearest), n_jobs=1).nearest is None


@pytest.mark.parametrize(
    "goal", [search.Recall(1, 0.5), search.Precision(1, 0.9), search.Catch(1, 0.3), search.Costs(1, 10)]
)
def test_boxes_are_for_the_class_and_given_boxes_keep_their_rows(goal):
    data = world(1500, 0)
    assert {box.label for box in search.fit(data, goal=goal).boxes} == {1}
    given = Multibox.from_sql("CASE WHEN x0 > 1.8 THEN 0 WHEN x1 > 1.5 THEN 1 ELSE 0 END")
    found = search.next_box(data, given, goal=goal)
    before, after = given.decide(data.table), found.rules.decide(data.table)
    assert (found.box.label, found.place) == (1, 0)
    assert (after[before >= 0] == before[before >= 0] + 1).all()


def test_costs_follow_the_row():
    random = np.random.default_rng(0)
    money = random.uniform(0, 200, 20_000)
    data = as_dataset(money[:, None], (random.random(20_000) < 0.2).astype(int))
    (box,) = search.fit(data, goal=search.Costs(1, "2 * x0", 50), max_conditions=1).boxes
    assert box.conditions[0].value == pytest.approx(100, abs=20)  # where 0.2 * 2x passes 0.8 * 50
