import numpy as np
import pytest

import luckybox as lb
from luckybox import Box, Condition, Multibox, search
from luckybox.table import as_dataset
from tests.search import naive

DRAWN = Multibox.from_sql(
    "CASE WHEN x5 > 0.58731 AND x4 < 0.51942 AND x0 > 0.00412 THEN 1"
    " WHEN x3 > 0.71377 AND x2 > 0.38104 THEN 1 WHEN x1 > 0.99 AND x0 < 0.3 THEN 1 ELSE 0 END"
)


def test_a_shaky_drawing_becomes_the_planted_list():
    tidied = search.tidy(as_dataset(*naive.planted(20_000)[:2]), DRAWN)
    assert [[each.value for each in box.conditions] for box in tidied.boxes] == [[0.7, 0.4], [0.6, 0.5]]


def test_locked_boxes_stay():
    tidied = search.tidy(as_dataset(*naive.planted(5000)[:2]), DRAWN, locked=[0, 2])
    assert (tidied.boxes[0], tidied.boxes[2]) == (DRAWN.boxes[0], DRAWN.boxes[2])
    assert tidied.boxes[1] != DRAWN.boxes[1]


@pytest.mark.parametrize("seed", range(4))
def test_one_edge_gets_as_good_a_bound_as_any_place_would_give(seed):
    random = np.random.default_rng(seed)
    X = random.integers(100, size=(1500, 1))
    y = (random.random(1500) < np.where(X[:, 0] > 62, 0.9, 0.1)).astype(int)

    def above(edge):
        return Multibox([Box(1, [Condition("x0", ">", edge)])], default=0)

    best = min(lb.certify(above(edge), X, y).error_upper for edge in range(50, 75))
    assert lb.certify(search.tidy(as_dataset(X, y), above(57.31)), X, y).error_upper <= best + 0.002


@pytest.mark.parametrize("seed", range(10))
def test_the_certificate_never_gets_worse(seed):
    data, random = naive.small_table(seed, n_rows=300), np.random.default_rng(seed)
    options = list(naive.small_boxes(data))
    boxes = [Box(int(random.integers(2)), options[index]) for index in random.integers(len(options), size=4)]
    drawn = Multibox(boxes, default=[0, None][seed % 2])
    before, after = (lb.certify(each, data.table, data.labels) for each in (drawn, search.tidy(data, drawn)))
    assert after.error_upper <= before.error_upper
    assert after.p_luck <= before.p_luck


def test_a_box_around_a_rare_class_is_not_tidied_away():
    random = np.random.default_rng(0)
    X = random.random((20_000, 2))
    y = (random.random(20_000) < np.where(X[:, 0] > 0.95, 0.3, 0.002)).astype(int)
    tidied = search.tidy(as_dataset(X, y), Multibox.from_sql("CASE WHEN x0 > 0.9471 THEN 1 ELSE 0 END"))
    assert tidied.classify(X)[y == 1].mean() > 0.75


def test_no_boxes_stay_no_boxes():
    assert search.tidy(naive.small_table(0), Multibox(default=0)) == Multibox(default=0)


@pytest.mark.parametrize("seed", range(3))
def test_a_found_list_keeps_what_the_reserve_showed(seed):
    data = lb.example("payments", 3000, seed)
    model = lb.MultiboxClassifier().fit(data.table, data.labels)
    before, after = (
        lb.certify(each, data.table, data.labels)
        for each in (model.multibox_, search.tidy(data, model.multibox_))
    )
    assert before.on_unread
    assert after.error_upper <= before.error_upper
    now = {claim.measure: claim for claim in after.claims if claim.scope == "list"}
    for claim in before.claims:
        if claim.scope == "list" and claim.lower is not None and ("list", claim.measure) in before.on_unread:
            assert now[claim.measure].lower >= claim.lower


def test_a_long_list_is_tidied():
    X, y = naive.planted(5000)[:2]
    strips = [
        Box(1, [Condition("x0", ">", low), Condition("x0", "<", low + 0.0013)]) for low in np.arange(60) / 61
    ]
    drawn = Multibox([*strips, *DRAWN.boxes], default=0)
    assert search.tidy(as_dataset(X, y), drawn).n_conditions < 12
