import numpy as np
import pytest

from luckybox import Multibox, search
from luckybox.search.binning import bin_sample
from luckybox.search.encoding import decode, encode, real_rows
from luckybox.search.sampling import draw_sample
from luckybox.search.walk import ALWAYS, ANSWER, BOX, Terms, walk
from tests.search import naive


@pytest.mark.parametrize("seed", range(8))
def test_a_plans_merit_is_the_rows_that_its_boxes_get_right(seed):
    data = naive.small_table(seed, n_classes=3, n_rows=300)
    payoffs, sample = search.Accuracy().payoffs(data), draw_sample(data, 1000, seed)
    binnings, bins = bin_sample(data.table, sample, 63, threads=1)
    encoding = encode(real_rows(data, sample, bins, payoffs, keep=None), binnings, payoffs.labels)
    terms = Terms(12, 4, data.n_rows * encoding.unit, charge=0.0, usual=0, any_default=True)
    board, random = encoding.board.private(terms.max_size), np.random.default_rng(seed)
    plan, record = np.array([[ALWAYS, BOX, 0]]), 0
    for _ in range(30):
        plan, merit = walk(board, terms, plan, 5, 0.0, random)
        rules = Multibox(decode(plan, encoding, data.labels.levels), int(plan[-1, ANSWER]))
        right = np.count_nonzero(rules.classify(data.table) == data.labels.codes)
        assert right == round(merit / encoding.unit) >= record
        assert rules.n_conditions == len(plan) - 1 <= 12
        assert len(rules.boxes) <= 4
        record = right
