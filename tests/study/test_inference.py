from math import nan

import numpy as np
import pytest
from scipy import stats

from luckybox.study.standings import Estimate, binomial_test, clustered_mean, sign_test, welch_test
from tests.reference import cases


@pytest.mark.parametrize(("inputs", "expected"), cases("sign_test"))
def test_sign_test(inputs, expected):
    assert sign_test(**inputs) == pytest.approx(expected, rel=1e-8)
    assert sign_test(0, 0) == sign_test(3, 3) == 1


def test_the_chapters_other_tests_match_scipy():
    first, second = [0.5, 0.6, 0.4, 0.7], [0.1, 0.5, 0.2]
    assert welch_test(first, second) == pytest.approx(stats.ttest_ind(first, second, equal_var=False).pvalue)
    assert welch_test([1], second) is None
    assert binomial_test(5, 10, 92 / 259) == pytest.approx(stats.binomtest(5, 10, 92 / 259, "greater").pvalue)


def test_equal_clusters_give_the_t_test_of_their_means():
    values = np.random.default_rng(0).normal(0.3, 1, (7, 9))
    found = clustered_mean([nan, *values.ravel()], [99, *np.repeat(range(7), 9)])
    expected = stats.ttest_1samp(values.mean(axis=1), 0)
    assert (found.low, found.high, found.p) == pytest.approx(
        (*expected.confidence_interval(), expected.pvalue)
    )


def test_too_little_gives_no_interval():
    assert clustered_mean([nan], [1]) == Estimate(None)
    assert clustered_mean([1, 2], [1, 1]) == Estimate(1.5)
    assert clustered_mean([1] * 6, [1, 1, 2, 2, 3, 3]) == Estimate(1, p=0.25)


def test_it_holds_its_level_where_ignoring_people_or_pairs_does_not():
    random = np.random.default_rng(0)
    person, pair, _ = np.indices((8, 6, 9)).reshape(3, -1)
    rejected = np.zeros(4)
    for _ in range(300):
        values = random.normal(size=8)[person] + random.normal(size=6)[pair] + random.normal(size=len(pair))
        ways = (person, pair), (person,), (pair,), (range(len(pair)),)
        rejected += [clustered_mean(values, *way).p < 0.05 for way in ways]
    assert rejected[0] / 300 <= 0.05 < 0.08 < rejected[1:].min() / 300
