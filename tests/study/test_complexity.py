from math import inf, nan

import pytest

from luckybox.study import complexity
from tests.reference import cases


@pytest.mark.parametrize(("inputs", "expected"), cases("holloway_d1"))
def test_d1(inputs, expected):
    assert complexity.d1(inputs["boxes"]) == pytest.approx(float(expected), rel=1e-8)


@pytest.mark.parametrize(("inputs", "expected"), cases("holloway_acc"))
def test_acc(inputs, expected):
    assert complexity.acc(inputs["s"], inputs["cells"], inputs["K"]) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(("inputs", "expected"), cases("holloway_d2"))
def test_d2_inverts_acc(inputs, expected):
    covered, cells, error = inputs["s"], inputs["cells"], inputs["error"]
    assert complexity.d2(covered, cells, error) == pytest.approx(expected, rel=1e-8)
    assert complexity.acc(covered, cells, expected) == pytest.approx(1 - error)


def test_the_limits_that_the_chapter_states():
    assert [complexity.d2(30, 40, error) for error in (0, 0.5, 1)] == [-10, 30, inf]
    assert [complexity.occam_boundary(30, error) for error in (0, 0.5, 1)] == [0, 15, inf]


@pytest.mark.parametrize(
    ("covered", "first", "second", "criteria"),
    [
        ([1, 2, 3], [5, 4, 5], [3, 2, 1], {"section 10", "section 9", "figure 10.6", "section 8"}),
        ([1, 2, 2], [5, 4, 5], [3, 2, 1], {"section 9", "figure 10.6", "section 8"}),
        ([1, 2, 3], [5, 4, 5], [2, 2, 2], {"section 10", "figure 10.6", "section 8"}),
        ([1, 2, 3], [5, 4, 5], [3, 9, 1], {"section 9", "figure 10.6", "section 8"}),
        ([1, 2, 3], [5, 4, 5], [1, 2, 3], {"figure 10.6", "section 8"}),
        ([1, 2, 3], [5, 4, 4], [3, 2, 1], {"section 8"}),
        ([1, 2, 3], [inf, 4, 5], [3, 2, 1], set()),
        ([1, 2, 3], [5, 4, 5], [3, nan, 1], {"figure 10.6", "section 8"}),
        ([1, 2, 3], [1, 2, 3], [3, 2, 1], set()),
    ],
)
def test_the_four_criteria_treat_both_measures_alike_and_spare_the_ends(covered, first, second, criteria):
    for criterion in complexity.CRITERIA:
        for measures in ((first, second), (second, first)):
            flags = complexity.gradient_flags(covered, *measures, criterion)
            assert flags.tolist() == [False, criterion in criteria, False]
