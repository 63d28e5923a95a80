"""Every model that carries a bound obeys the same doubts, and knows when it ends a pipeline."""

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from luckybox import CertifiedSVC, MultiboxClassifier, SetCoveringMachine, certify, select
from tests.dependence import worlds


@pytest.mark.parametrize("seed", range(3))
def test_no_model_wins_by_learning_copies_by_heart(seed):
    X, y = worlds.copied(np.random.default_rng(seed))
    models = [
        SetCoveringMachine(),
        CertifiedSVC(Cs=(100,), gammas=(2.5,)),
        DecisionTreeClassifier(max_depth=5),
    ]
    best = select(models, X, y)
    assert all(each.certificate.error_upper >= 0.5 for each in (best, *best.rivals))
    assert select(models[:1], X, y, independent=True).certificate.error_upper < 0.5
    assert SetCoveringMachine().fit(X, y).error_upper_ >= 0.5


def test_copies_with_signal_keep_their_evidence():
    X = np.random.default_rng(0).random((400, 2)).repeat(3, axis=0)
    certificate = SetCoveringMachine(max_squares=2).fit(X, X.max(axis=1) < 0.7).certificate_
    assert (certificate.about, certificate.error_upper < 0.25) == ("a new distinct row", True)


def noise():
    random = np.random.default_rng(0)
    return random.normal(size=(300, 100)), random.integers(2, size=300)


def test_the_last_step_of_a_pipeline_is_qualified():
    X, y = noise()
    fitted = make_pipeline(LinearDiscriminantAnalysis(), MultiboxClassifier()).fit(X, y)
    for certificate in (fitted[-1].certificate_, certify(fitted[-1], fitted[:-1].transform(X), y)):
        assert "LinearDiscriminantAnalysis" in certificate.doubts[0]
        assert "Real only if" in str(certificate)
    assert not MultiboxClassifier().fit(X, y).certificate_.doubts


def test_steps_are_found_however_they_are_nested():
    X, y = noise()
    columns = make_column_transformer((make_pipeline(StandardScaler(), PCA(2)), [0, 1, 2]))
    search = GridSearchCV(SetCoveringMachine(), {"max_squares": [1]}, cv=2)
    assert "PCA" in make_pipeline(columns, search).fit(X, y)[-1].best_estimator_.certificate_.doubts[0]


def test_scaling_leaves_boxes_their_plain_verdict_but_not_distances():
    X, y = worlds.signal(np.random.default_rng(0), 500)
    certificate = (
        make_pipeline(StandardScaler(), "passthrough", MultiboxClassifier()).fit(X, y)[-1].certificate_
    )
    assert (certificate.is_real, certificate.doubts) == (True, ())
    assert make_pipeline(StandardScaler(), SetCoveringMachine()).fit(X, y)[-1].certificate_.doubts


def test_a_resampling_step_is_named():
    pipeline, sampling = (pytest.importorskip(f"imblearn.{name}") for name in ("pipeline", "under_sampling"))
    fitted = pipeline.make_pipeline(sampling.NearMiss(), MultiboxClassifier()).fit(*noise())
    assert "NearMiss" in fitted[-1].certificate_.doubts[0]
