import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

import luckybox as lb
from luckybox.table.shuffle import first_rows
from luckybox.theory.machines import CertifiedSVC

X, Y = make_moons(600, noise=0.15, random_state=0)


@parametrize_with_checks([CertifiedSVC(Cs=(10,), gammas=(0.5,))])
def test_scikit_learn_conventions(estimator, check, array_api):
    check(estimator)


def test_both_bounds_follow_from_the_machine_that_predicts():
    model = CertifiedSVC(ruler_rows=0).fit(X, Y)
    svc, signs = model.machine_.svc, 2 * Y - 1
    weights = svc.dual_coef_[0]
    norm = np.sqrt(
        weights @ rbf_kernel(svc.support_vectors_, gamma=svc.gamma) @ weights + svc.intercept_[0] ** 2
    )
    margins = signs * model.decision_function(X) / (np.sqrt(2) * norm)
    assert model.certificate_.bounds == pytest.approx(
        {
            "support-vector": lb.bounds.svm_count(600, svc.shape_fit_[0], 0, 9, 0.025),
            "margin": lb.bounds.svm_margin(margins, None, 3, 0.025),
        }
    )
    assert model.certificate_.error == pytest.approx(1 - model.score(X, Y))


def test_the_scale_comes_from_rows_that_are_not_scored():
    model = CertifiedSVC().fit(X * [1000, 0.001], Y)
    assert len(model.machine_.margins) == 550
    np.testing.assert_allclose(model.scale_, (X * [1000, 0.001])[first_rows(600, 50)].std(axis=0))
    assert model.certificate_.error_upper < 0.25


def test_certify_knows_its_training_rows():
    labels = np.where(Y, "yes", "no")
    model = CertifiedSVC().fit(X, labels)
    assert lb.certify(model, X, labels) == model.certificate_
    assert lb.certify(model, X, labels, delta=0.001).error_upper > model.certificate_.error_upper
    with pytest.raises(lb.InputError, match="rows it was fitted on"):
        lb.certify(model, X[1:], labels[1:])
    with pytest.raises(lb.InputError, match="not fresh"):
        lb.certify(model, X, labels, fresh=True)


def test_noise_and_copies_are_called_out():
    noise = CertifiedSVC().fit(X[:200], np.random.default_rng(0).permutation(Y[:200])).certificate_
    assert noise.vacuous
    assert "vacuous" in str(noise)
    assert "appears 5.0 times" in str(
        CertifiedSVC().fit(X[:60].repeat(5, axis=0), Y[:60].repeat(5)).certificate_
    )


@pytest.mark.parametrize("settings", [{"gammas": "scale"}, {"gammas": ["scale"]}, {"Cs": []}, {"delta": 2}])
def test_settings_that_void_the_bound_are_refused(settings):
    with pytest.raises(lb.InputError):
        CertifiedSVC(**settings).fit(X, Y)


def test_coverage_with_a_grid_that_overfits():
    test, broken, uncharged = make_moons(2000, noise=0.2, random_state=99), 0, 0
    for seed in range(20):
        model = CertifiedSVC(Cs=(1e4,), gammas=(20, 60)).fit(*make_moons(200, noise=0.2, random_state=seed))
        certificate, truth = model.certificate_, 1 - model.score(*test)
        broken += truth > certificate.error_upper
        uncharged += truth > lb.bounds.upper(round(certificate.error * 200), 200)
    assert (broken <= 1, uncharged > 15) == (True, True)
