import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import luckybox as lb
from luckybox import InputError, MultiboxClassifier, search
from tests.search.naive import planted


@parametrize_with_checks([MultiboxClassifier(n_jobs=1)])
def test_scikit_learns_checks(estimator, check, array_api):
    check(estimator)


def test_it_works_in_a_pipeline_under_a_grid_search():
    X, y, _ = planted(600)
    pipeline = make_pipeline(StandardScaler(), MultiboxClassifier())
    grid = GridSearchCV(pipeline, {"multiboxclassifier__max_conditions": [1, 4]}, cv=3).fit(X, y)
    assert grid.best_params_ == {"multiboxclassifier__max_conditions": 4}
    assert grid.best_score_ > 0.85


def test_it_pickles_with_its_rules_and_certificate():
    X, y, _ = planted(300)
    model = MultiboxClassifier().fit(X, y)
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.multibox_, str(copy.certificate_)) == (model.multibox_, str(model.certificate_))
    assert (copy.predict_proba(X) == model.predict_proba(X)).all()


def test_its_certificate_and_predictions_are_those_of_its_rules():
    X, y, _ = planted(2000)
    model = MultiboxClassifier().fit(X, y)
    assert model.certificate_.error_upper == lb.certify(model.multibox_, X, y).error_upper
    assert (model.predict(X) == model.multibox_.classify(X)).all()
    assert model.score(X, y) == pytest.approx(1 - model.certificate_.error)


def test_every_kind_of_table_gives_the_same_rules():
    X, y, _ = planted(300)
    frame = pl.DataFrame(X, schema=[f"x{j}" for j in range(6)])
    tables = [X, X.tolist(), frame, frame.to_pandas(), frame.to_arrow()]
    assert len({MultiboxClassifier().fit(table, y).multibox_ for table in tables}) == 1


def test_it_takes_luckyboxs_own_tables():
    data = lb.example("cancer")
    model = MultiboxClassifier(3).fit(data.table, data.labels)
    assert model.feature_names_in_.tolist() == data.table.names
    assert set(model.predict(data.table)) == {"benign", "malignant"}
    assert model.score(data.table, data.labels) > 0.9


def test_three_classes_are_learned_and_certified():
    X, y = np.tile([[1.0], [2.0], [3.0]], (40, 1)) + np.arange(120)[:, None] / 1000, list("abc") * 40
    model = MultiboxClassifier().fit(X, y)
    assert model.predict(X).tolist() == y
    assert model.certificate_.is_real
    assert all(each.recall_lower > 0 for each in model.certificate_.classes)


def test_only_the_columns_used_are_needed_in_any_order():
    frame = pd.DataFrame(np.random.default_rng(0).random((500, 50))).add_prefix("c")
    model = MultiboxClassifier(2).fit(frame, (frame.c7 > 0.5) & (frame.c30 > 0.3))
    assert (model.predict(frame[["c30", "c7"]]) == model.predict(frame)).all()
    with pytest.raises(InputError, match="c30"):
        model.predict(frame[["c7"]])


def test_weights_count_as_copies_in_the_fit_and_the_observed_figures():
    X, y, _ = planted(400)
    weights = np.arange(400) % 3
    weighted = MultiboxClassifier(reserve=0).fit(X, y, sample_weight=weights)
    copied = MultiboxClassifier(reserve=0).fit(X.repeat(weights, axis=0), y.repeat(weights), independent=True)
    assert weighted.multibox_ == copied.multibox_
    assert weighted.certificate_.error == pytest.approx(copied.certificate_.error)


@pytest.mark.parametrize("class_weight", ["balanced", {True: 10}])
def test_class_weight_finds_what_accuracy_ignores(class_weight):
    random = np.random.default_rng(0)
    X = random.random((10_000, 2))
    y = random.random(10_000) < np.where(X[:, 0] > 0.8, 0.3, 0.01)
    assert not MultiboxClassifier().fit(X, y).predict(X).any()
    assert MultiboxClassifier(class_weight=class_weight).fit(X, y).predict(X)[y].mean() > 0.8


def test_a_goal_that_abstains_predicts_none_and_scores_it_as_wrong():
    X, y, _ = planted(1000)
    model = MultiboxClassifier(goal=search.LowestError(0.5)).fit(X, y)
    assert None in model.predict(X)
    assert model.score(X, y) == pytest.approx(np.mean(model.predict(X) == y))


def test_empty_and_constant_columns_are_left_out_with_a_note():
    X, y, _ = planted(200)
    X[:, 0], X[:, 1] = np.nan, 7
    model = MultiboxClassifier().fit(X, y)
    assert {"Left out, empty: 'x0'.", "Left out, constant: 'x1'."} <= set(model.notes_)
    assert model.certificate_.n_rows == 200


def test_a_table_with_nothing_to_use_gets_the_commonest_class():
    assert MultiboxClassifier().fit(np.ones((30, 2)), [0, 1, 1] * 10).predict([[5, 5]]).tolist() == [1]


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({}, np.arange(300), "looks like an ID"),
        ({}, np.zeros(300), "only one class"),
        ({"goal": "recall"}, np.arange(300) % 2, "goal must be"),
        ({"goal": search.Accuracy(), "class_weight": "balanced"}, np.arange(300) % 2, "not both"),
    ],
)
def test_mistakes_are_named(settings, y, message):
    with pytest.raises(InputError, match=message):
        MultiboxClassifier(**settings).fit(planted(300)[0], y)
