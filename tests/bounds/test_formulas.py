import math
import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from luckybox import InputError, bounds
from tests.reference import cases

BY_KEYWORD = """transductive hti vc_vapnik anytime_upper running_evalue running_upper srm luckiness_vc
mcallester marchand_sokolova svm_count"""


@pytest.mark.parametrize(
    ("name", "inputs", "output"), [(name, *case) for name in BY_KEYWORD.split() for case in cases(name)]
)
def test_reference_values(name, inputs, output):
    assert getattr(bounds, name)(**inputs) == pytest.approx(output, rel=1e-8)


@pytest.mark.parametrize(("inputs", "output"), cases("svm_margin"))
def test_margin_reference_and_the_search_for_mu(inputs, output):
    values, counts = zip(*inputs["margin_counts"], strict=True)
    margins, terms = np.repeat(values, counts), (inputs["grid"], inputs["delta"])
    assert bounds.svm_margin(margins, inputs["mu"], *terms) == pytest.approx(output, rel=1e-8)
    on_a_grid = min(bounds.svm_margin(margins, mu, *terms) for mu in np.arange(1, 40, 0.25))
    assert bounds.svm_margin(margins, None, *terms) == pytest.approx(on_a_grid, rel=1e-3)


def test_relative_deviation_solves_its_inequality():
    bound = bounds.vc_relative(500, 5000, 0.05, 123)
    capacity = (math.log(4 / 0.05) + 123 * math.log(2)) / 5000
    assert (bound - 0.1) / math.sqrt(bound) == pytest.approx(2 * math.sqrt(capacity))


@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 120), st.integers(0, 30))
def test_transductive_matches_exact_arithmetic(k, right, unlabelled, bits):
    labelled = k + right
    pool = labelled + unlabelled

    def tail(marked):
        ways = sum(math.comb(marked, j) * math.comb(pool - marked, labelled - j) for j in range(k + 1))
        return Fraction(ways, math.comb(pool, labelled))

    most = max(marked for marked in range(pool + 1) if tail(marked) > Fraction(0.0537) / 2**bits)
    assert bounds.transductive(k, labelled, pool, 0.0537, bits) == (most - k) / unlabelled


@given(st.integers(0, 10**6), st.integers(1, 10**6), st.floats(0, 3000))
def test_stopping_at_will_costs_something(k, right, bits):
    n = k + right
    assert k / n < bounds.upper(k, n, 0.05, bits) <= bounds.anytime_upper(k, n, 0.05, bits) + 1e-11


def test_a_large_pool_is_like_independent_draws():
    expected = bounds.upper(10_000, 100_000, 0.05, 80)
    assert bounds.transductive(10_000, 100_000, 10**9, 0.05, 80) == pytest.approx(expected, rel=1e-4)


def test_a_bound_says_when_it_is_vacuous():
    useless, useful = bounds.luckiness_vc(100, 10), bounds.luckiness_vc(10_000, 10)
    assert (useless, useless.vacuous, useful.vacuous) == (1, True, False)
    assert "vacuous" in str(pickle.loads(pickle.dumps(useless)))
    assert str(useful) == str(float(useful))
    assert bounds.svm_count(1000, 250, 0).vacuous


def test_mcallester_pays_more_with_errors():
    assert bounds.mcallester(1000, 0.001, error=0.1) == pytest.approx(
        0.101 + math.sqrt(math.log(1000 * 20 * 1000**2) / 2000)
    )


def test_the_betting_score_overflows_quietly():
    assert bounds.running_evalue(0, 10**6, 0.5) == math.inf
    assert bounds.running_evalue(0, 0, 0.5) == pytest.approx(1)


@pytest.mark.parametrize(
    "call",
    [
        lambda: bounds.anytime_upper(5, 4),
        lambda: bounds.running_evalue(1, 4, 1.5),
        lambda: bounds.running_upper(1, 4, 0),
        lambda: bounds.vc_vapnik(0, 0, 0.05, 10),
        lambda: bounds.vc_relative(1, 10, 0.05, -1),
        lambda: bounds.srm(10, 11, 0, 0.5, 1),
        lambda: bounds.srm(100, 5, 0, 1.5, 1),
        lambda: bounds.luckiness_vc(100, math.inf),
        lambda: bounds.luckiness_vc(100, 3, 0.5),
        lambda: bounds.mcallester(100, 0),
        lambda: bounds.mcallester(100, 0.1, error=3),
        lambda: bounds.hti(1, 10, 0, 0.05, 3),
        lambda: bounds.transductive(1, 10, 10),
        lambda: bounds.compression(10, 11, 0),
        lambda: bounds.marchand_sokolova(10, 5, 6),
        lambda: bounds.svm_count(10, 5, 0, grid=0),
        lambda: bounds.svm_margin([0.5, 1.7]),
        lambda: bounds.svm_margin([0.5], mu=-1),
        lambda: bounds.svm_margin([]),
        lambda: bounds.rows_needed(lambda n: 1 / n, 5),
    ],
)
def test_input_outside_the_assumptions_is_refused(call):
    with pytest.raises(InputError):
        call()


def test_rows_needed():
    assert bounds.rows_needed(lambda n: bounds.upper(0, n), 0.05) == math.ceil(math.log(0.05, 0.95))
    with pytest.warns(UserWarning, match="certify 5.0%.*still be 10.1%"):
        assert bounds.rows_needed(lambda n: 0.1 + 1 / n, 0.05) is None


def test_importing_the_bounds_loads_only_numpy():
    heavy = {"scipy", "sklearn", "joblib", "rich", "numba"}
    script = f"import sys, luckybox.bounds; assert not {heavy} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
