import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.tree import DecisionTreeClassifier

import luckybox as lb
from luckybox.theory.comparison import compare_bounds
from luckybox.theory.machines import CertifiedSVC

RULES = lb.Multibox([lb.Box(True, [lb.Condition("x0", ">", 0.5), lb.Condition("x1", "<", 0.7)])], False)


def table(n=2000, noise=0.02):
    random = np.random.default_rng(0)
    X = random.random((n, 5))
    return X, RULES.classify(X) ^ (random.permutation(n) < noise * n)


def test_the_bounds_fall_in_the_known_order():
    comparison = compare_bounds(RULES, *table())
    order = ["Hold-out of 20%", "Certificate", "Hypergeometric", "Vapnik, relative", "Structural risk"]
    values = [comparison.bounds[name] for name in order]
    assert values == sorted(values)
    assert comparison.bounds["Certificate"] == lb.certify(RULES, *table()).error_upper
    assert "no training errors" in str(comparison)
    assert "Vapnik, additive" in comparison._repr_html_()
    assert "Luckiness theorem" in compare_bounds(RULES, *table(noise=0)).bounds


def test_the_rows_needed_do_certify_the_target():
    comparison = compare_bounds(RULES, *table(300))
    needed = comparison.rows_needed(0.05)
    assert lb.certify(RULES, *table(needed)).error_upper == pytest.approx(0.05, abs=0.004)
    with pytest.warns(UserWarning, match="never falls below the error seen"):
        assert comparison.rows_needed(0.01) is None
    assert "(vacuous)" in str(comparison)


@pytest.mark.parametrize("model", [DecisionTreeClassifier(max_depth=3), CertifiedSVC()])
def test_the_curve_passes_through_the_certificate(model):
    X, y = make_moons(500, noise=0.1, random_state=0)
    comparison = compare_bounds(model.fit(X, y), X, y)
    assert comparison.curves["Certificate"](500) == pytest.approx(comparison.certificate.error_upper)
    drawn = [line.get_label() for line in comparison.plot().axes[0].lines]
    assert set(drawn) == {*comparison.bounds, "Error seen", "These rows"}


def test_a_list_that_abstains_has_fewer_bounds():
    comparison = compare_bounds(lb.Multibox(RULES.boxes), *table())
    assert set(comparison.bounds) == {"Certificate", "Any time", "Hold-out of 20%"}
    assert "need a list with a default" in str(comparison)


def test_a_huge_tree_and_a_tiny_table_still_compare():
    X, y = table(600, noise=0.4)
    assert "too small for a float" in str(compare_bounds(DecisionTreeClassifier().fit(X, y), X, y))
    assert all(bound.vacuous for bound in compare_bounds(RULES, X[:3], y[:3]).bounds.values())


def test_copied_rows_are_refused():
    X, y = table(100)
    with pytest.raises(lb.InputError, match="independent"):
        compare_bounds(RULES, X.repeat(5, axis=0), y.repeat(5))
