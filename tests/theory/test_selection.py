import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_moons
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import luckybox as lb
from luckybox.theory.machines import CertifiedSVC
from luckybox.theory.selection import select

TREES = [DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0) for leaves in (2, 3, 40)]
SVM = CertifiedSVC(Cs=(100,), gammas=(1,))


def corner(n=1500, seed=0):
    random = np.random.default_rng(seed)
    X = random.random((n, 4))
    return X, ((X[:, 1] > 0.4) & (X[:, 3] > 0.4)) ^ (random.random(n) < 0.05)


def test_the_right_size_wins_and_choosing_among_trees_is_free():
    X, y = corner()
    choice = select(TREES, X, y)
    assert choice.model.max_leaf_nodes == 3
    assert choice.certificate == lb.certify(choice.model, X, y)
    assert choice.rivals[0].certificate.error_upper <= choice.rivals[1].certificate.error_upper


def test_each_family_takes_a_part_of_delta():
    X, y = corner(400)
    choice = select([*TREES, SVM, SVM, lb.MultiboxClassifier(max_conditions=2, random_state=0)], X, y)
    for each in (choice, *choice.rivals):
        assert each.certificate.error_upper == lb.certify(each.model, X, y, 0.05 / 4).error_upper
        assert each.certificate.delta == 0.05


def test_columns_are_chosen_and_paid_for():
    points, y = make_moons(400, noise=0.1, random_state=0)
    noise = np.random.default_rng(0).normal(size=(400, 2))
    X = pl.DataFrame({"a": noise[:, 0], "u": points[:, 0], "b": noise[:, 1], "v": points[:, 1]})
    choice = select([SVM], X, y, columns=True)
    assert choice.columns == ("u", "v")
    assert choice.certificate.error_upper == lb.certify(choice.model, X["u", "v"], y, 0.05 / 24).error_upper
    assert choice.certificate.error_upper < select([SVM], X, y).certificate.error_upper
    assert np.mean(choice.predict(X) != y) == choice.certificate.error


def test_a_tree_on_chosen_columns_is_priced_on_the_whole_array():
    X, y = corner()
    choice = select(TREES[1:2], X, y, columns=True)
    assert choice.columns == ("x1", "x3")
    assert (choice.multibox.classify(X) == choice.predict(X)).all()
    assert choice.certificate.error_upper == select(TREES, X, y).certificate.error_upper


def test_coverage_on_noise():
    random = np.random.default_rng(0)
    for _ in range(10):
        X, y = random.random((100, 4)), random.random(100) < 0.5
        choice = select([*TREES[::2], SVM], X, y, columns=True)
        assert min(each.certificate.error_upper for each in (choice, *choice.rivals)) >= 0.5


def test_a_model_with_no_bound_is_refused():
    for models in ([], [GaussianNB()]):
        with pytest.raises(lb.InputError):
            select(models, *corner(50))
