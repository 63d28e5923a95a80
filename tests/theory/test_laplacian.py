import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.datasets import make_circles, make_moons
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import luckybox as lb
from luckybox.estimators.tree import from_tree
from luckybox.theory.unlabelled import LaplacianFeatures, certify_unlabelled


def rings(n, seed):
    return make_circles(n, noise=0.025, factor=0.75, random_state=seed)


def moons(n, seed):
    return make_moons(n, noise=0.08, random_state=seed)


def fitted(graph, X, y, leaves=2):
    tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(graph.transform(X), y)
    return graph.attach(from_tree(tree))


@pytest.mark.filterwarnings("ignore:The graph features are being fitted")
@parametrize_with_checks([LaplacianFeatures(n_components=1)])
def test_scikit_learn_conventions(estimator, check, array_api):
    check(estimator)


@pytest.mark.parametrize("shape", [rings, moons])
def test_one_box_where_raw_columns_need_many(shape):
    (X, y), (later, truth) = shape(2000, 1), shape(2000, 2)
    rules = fitted(LaplacianFeatures().fit(shape(500, 0)[0]), X, y)
    assert len(rules.boxes) == 1
    assert np.mean(rules.classify(later) != truth) <= lb.certify(rules, X, y).error_upper < 0.03
    one_raw_box = lb.MultiboxClassifier(max_conditions=4, random_state=0).fit(X, y)
    assert one_raw_box.certificate_.error_upper > 0.06
    raw = (DecisionTreeClassifier(max_leaf_nodes=leaves).fit(X, y) for leaves in range(2, 16))
    assert min(lb.certify(tree, X, y).error_upper for tree in raw) > 0.05


def test_the_extension_agrees_with_the_eigenvectors_at_the_landmarks():
    embedding = (graph := LaplacianFeatures().fit(rings(200, 0)[0])).embedding_
    at_landmarks = graph.transform(np.array(embedding.landmarks))[:, 2:]
    eigenvalues = at_landmarks / np.array(embedding.coordinates)
    np.testing.assert_allclose(eigenvalues, np.broadcast_to(eigenvalues[0], (200, 2)), rtol=1e-4)
    assert 1 + 1e-6 > eigenvalues[0, 0] > eigenvalues[0, 1] > 0.9


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_tables_keep_their_kind_and_their_other_columns(make):
    X = rings(100, 0)[0]
    table = make({"a": X[:, 0], "town": ["Leeds"] * 100, "b": np.r_[np.nan, X[1:, 1]]})
    graph = LaplacianFeatures().fit(table)
    wide = graph.transform(table)
    assert (type(wide), wide.shape, table.shape) == (type(table), (100, 5), (100, 3))
    assert graph.get_feature_names_out().tolist() == ["a", "town", "b", "graph1", "graph2"]
    assert np.isnan(np.asarray(wide["graph1"])).tolist() == [True] + [False] * 99
    with pytest.raises(lb.InputError, match="columns of numbers"):
        LaplacianFeatures(columns=["town"]).fit(table)
    with pytest.raises(lb.InputError, match="already has"):
        LaplacianFeatures().fit(wide)


def test_rules_save_and_load_with_their_map_but_have_no_sql(tmp_path):
    X, y = rings(300, 1)
    rules = fitted(LaplacianFeatures().fit(rings(300, 0)[0]), X, y)
    rules.save(tmp_path / "rules.json")
    assert (lb.Multibox.load(tmp_path / "rules.json").classify(X) == rules.classify(X)).all()
    with pytest.raises(lb.InputError, match="graph"):
        rules.to_sql()


def test_the_rows_set_aside_are_all_that_the_map_reads_and_cannot_be_scored():
    X, y = rings(900, 0)
    graph = LaplacianFeatures(n_landmarks=300).fit(X)
    kept = ~graph.set_aside_
    assert (
        LaplacianFeatures(n_landmarks=300).fit(np.where(kept[:, None], 9, X)).embedding_ == graph.embedding_
    )
    rules = fitted(graph, X[kept], y[kept])
    assert lb.certify(rules, X[kept], y[kept]).is_real
    with pytest.raises(lb.InputError, match="fitted on some of these rows"):
        lb.certify(rules, X, y)


def test_trying_settings_is_paid_for():
    (X, y), unlabelled = rings(300, 1), rings(100, 0)[0]
    one, eight = (
        lb.certify(fitted(LaplacianFeatures(n_tried=n).fit(unlabelled), X, y), X, y) for n in (1, 8)
    )
    assert eight.bits == pytest.approx(one.bits + 3)


def test_coverage_on_noise_for_new_rows_and_for_unlabelled_ones():
    random, broken = np.random.default_rng(0), np.zeros(3)
    graph = LaplacianFeatures(n_components=8).fit(rings(100, 0)[0])
    for seed in range(1, 41):
        X, y = rings(400, seed)[0], random.integers(0, 2, 400)
        known = random.permutation(400) < 200
        rules = fitted(graph, X[known], y[known], leaves=6)
        unlabelled_error = np.mean(rules.classify(X[~known]) != y[~known])
        broken += [
            lb.certify(rules, X[known], y[known]).error_upper < 0.5,
            certify_unlabelled(rules, X, np.where(known, y, np.nan)).error_upper < unlabelled_error,
            lb.certify(rules, X[known], y[known], fresh=True).error_upper < 0.5,
        ]
    assert (broken[:2].max() <= 2, broken[2] > 30) == (True, True)


def test_a_partly_labelled_table_may_use_all_its_rows_for_the_map():
    X, y = rings(1500, 0)
    known = np.random.default_rng(0).permutation(1500) < 400
    rules = fitted(LaplacianFeatures().fit(X), X[known], y[known])
    certificate = certify_unlabelled(rules, X, np.where(known, y, None))
    assert np.mean(rules.classify(X[~known]) != y[~known]) <= certificate.error_upper < 0.12
    assert "the 1,100 unlabelled rows" in str(certificate)
    with pytest.raises(lb.InputError, match="no unlabelled row"):
        certify_unlabelled(rules, X, y)


def test_only_answered_rows_enter_the_pool():
    X, y = np.arange(1000.0)[:, None], [True, None] * 500
    certificate = certify_unlabelled(lb.Multibox([lb.Box(True, [lb.Condition("x0", "<", 400)])]), X, y)
    assert (certificate.coverage, certificate.error, certificate.n_rows) == (0.4, 0, 500)
    assert "the 200 unlabelled rows" in str(certificate)


def test_a_pipeline_is_told_that_its_inner_certificate_is_void():
    with pytest.warns(UserWarning, match="is void"):
        make_pipeline(LaplacianFeatures(), lb.MultiboxClassifier(2)).fit(*rings(300, 0))
