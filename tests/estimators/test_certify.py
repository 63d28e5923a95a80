import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import luckybox as lb
from luckybox.analysis import Analysis
from luckybox.certificate import Claim
from luckybox.table import as_dataset
from luckybox.theory.machines import SetCoveringMachine

X, Y = make_moons(400, noise=0.2, random_state=0)


def test_a_multibox_needs_no_scikit_learn():
    script = """
import sys, luckybox as lb
lb.certify(lb.Multibox([lb.Box(1, [lb.Condition("x0", ">", 0)])], 0), [[0.0], [1.0]], [0, 1])
assert not {"sklearn", "numba"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_sealed_rows_are_not_looked_at():
    data = as_dataset(X, Y)
    rules = replace(Analysis.begin(data, seal=0.25).rules, default=0)
    assert lb.certify(rules, X, Y).n_rows == 300


def test_a_closed_seal_refuses_a_changed_table_and_fresh_refuses_seen_rows():
    rules = replace(Analysis.begin(as_dataset(X, Y), seal=0.25).rules, default=0)
    with pytest.raises(lb.InputError, match="seal"):
        lb.certify(rules, X[1:], Y[1:])
    with pytest.raises(lb.InputError, match="not fresh"):
        lb.certify(rules, X, Y, fresh=True)


def test_a_models_own_bound_is_a_claim_too():
    certificate = lb.certify(SetCoveringMachine(max_squares=2).fit(X, Y), X, Y)
    assert certificate.claims == (Claim("list", "error", certificate.error, None, certificate.error_upper),)


def test_our_own_estimators():
    boxes = lb.MultiboxClassifier(max_conditions=3, random_state=0).fit(X, Y)
    assert lb.certify(boxes, X, Y) == lb.certify(boxes.multibox_, X, Y)
    squares = SetCoveringMachine(max_squares=2).fit(X, Y)
    assert lb.certify(squares, X, Y).error_upper == squares.error_upper_
    with pytest.raises(lb.InputError, match="rows it was fitted on"):
        lb.certify(squares, X[200:], Y[200:])


@pytest.mark.parametrize("names", [np.array(["a", "b", "c"]), np.array([7, 8, 9])])
def test_any_classifier_on_fresh_rows(names):
    points, codes = make_blobs(900, centers=3, cluster_std=2, random_state=0)
    model = GaussianNB().fit(points[:300], names[codes[:300]])
    said, truth = model.predict(points[300:]), names[codes[300:]]
    certificate = lb.certify(model, points[300:], truth, fresh=True)
    assert certificate.error_upper == lb.bounds.upper((said != truth).sum(), 600, 0.025)
    assert (certificate.is_real, certificate.bits, certificate.coverage_lower) == (True, 0, 1)
    for box in (*certificate.boxes, certificate.default):
        assert box.precision == pytest.approx((truth[said == box.label] == box.label).mean())


def test_a_classifier_of_texts():
    texts, labels = ["good film", "bad film", "so good", "so bad"] * 25, ["+", "-"] * 50
    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts[:4], labels[:4])
    certificate = lb.certify(model, texts, labels, fresh=True)
    assert (certificate.error, certificate.doubts) == (0, ())


def test_fresh_coverage():
    model, (points, truth) = GaussianNB().fit(X, Y), make_moons(20_000, noise=0.2, random_state=1)
    error = 1 - model.score(points, truth)
    parts = zip(np.split(points, 200), np.split(truth, 200), strict=True)
    assert sum(lb.certify(model, *part, fresh=True).error_upper < error for part in parts) <= 10


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (SVC(), "gamma='scale' is computed from the scored rows"),
        (SVC(gamma=1), "settings may be tuned on the scored rows"),
        (make_pipeline(StandardScaler(), DecisionTreeClassifier()), "scaling"),
        (GridSearchCV(GaussianNB(), {"var_smoothing": [0.1]}, cv=2), "chose its settings"),
        (GaussianNB(), "no short description"),
        (LinearRegression(), "predicts numbers"),
    ],
)
def test_a_refusal_says_why(model, cause):
    with pytest.raises(lb.InputError, match=cause):
        lb.certify(model.fit(X, Y), X, Y)


def test_what_is_no_fitted_classifier_is_refused():
    with pytest.raises(lb.InputError, match="not fitted"):
        lb.certify(DecisionTreeClassifier(), X, Y)
    with pytest.raises(lb.InputError, match="from_sql"):
        lb.certify("x0 > 1", X, Y)
