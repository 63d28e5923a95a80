from math import inf, isnan, log2

import numpy as np
import pytest

from luckybox.oracles import Sample, rectangle
from luckybox.rules import Multibox
from luckybox.study.protocol import Round
from luckybox.study.scoring import Player, Score, score


def on_a_line(xs, labels):
    return Sample(np.column_stack([xs, xs]).astype(float), np.array(labels, np.int8))


ROUND = Round(
    1,
    6,
    on_a_line([0, 1, 2, 3, 4, 10], [1, 1, 0, 0, 0, 1]),
    on_a_line([0, 9], [0, 1]),
    on_a_line([1, 3, 3, 8, 9], [1, 0, 1, 0, 0]),
)
BOXES = [rectangle(0, 5, -inf, inf, 1), rectangle(3, 5, -inf, inf, 0), rectangle(50, 60, 0, 1, 0)]


def test_a_round_by_hand():
    play = score(Player("a"), Multibox(BOXES), ROUND)
    assert (play.train, play.validation, play.out) == ((6, 5, 1), (2, 1, 1), (5, 3, 1))
    assert (play.out.accuracy, play.out.coverage, play.out.net) == (2 / 3, 0.6, 0.2)
    assert (play.boxes, play.cells, play.d2) == (3, 5000, inf)
    assert play.d1 == pytest.approx(3 - 3 * log2(2 / 3))


def test_a_default_label_is_one_more_box():
    play = score(Player("a"), Multibox(BOXES, default=0), ROUND)
    assert (play.boxes, play.cells, play.d1, play.out.coverage) == (4, 10_000, inf, 1)


def test_covering_nothing_has_no_error_and_a_bound_of_one():
    out = score(Player("a"), Multibox(), ROUND).out
    assert isnan(out.error)
    assert (out.net, out.error_upper(0.05, 0)) == (0, 1)


def test_picking_the_best_of_many_on_equalised_rows_breaks_only_the_uncharged_bound():
    random, n_rivals = np.random.default_rng(0), 64
    chances = np.array([[0.3, 0.05, 0.65], [0.1, 0.35, 0.55]])  # by class: right, wrong, no answer
    broken = np.zeros(2)
    for _ in range(200):
        right, wrong, _ = sum(random.multinomial(100, each, n_rivals) for each in chances).T
        best = (wrong / (right + wrong)).argmin()
        counts = Score(200, int(right[best] + wrong[best]), int(wrong[best]))
        broken += [counts.error_upper(0.5, bits) < 0.5 for bits in (log2(n_rivals), 0)]
    assert broken[0] / 200 < 0.1 < 0.5 < broken[1] / 200
