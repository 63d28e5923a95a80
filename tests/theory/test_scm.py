from math import inf, log2

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from luckybox import bounds
from luckybox.errors import InputError
from luckybox.theory.machines import SetCoveringMachine, compression_bits
from tests.reference import cases


@parametrize_with_checks([SetCoveringMachine(), SetCoveringMachine("disjunction", p=inf)])
def test_scikit_learn_checks(estimator, check, array_api):
    check(estimator)


def test_column_names_are_checked():
    check_dataframe_column_names_consistency("SetCoveringMachine", SetCoveringMachine())


@pytest.mark.parametrize(("inputs", "expected"), cases("scm_squares"))
def test_reference_values(inputs, expected):
    bits = compression_bits(inputs["n"], inputs["d"], inputs["squares"])
    bound = bounds.upper(inputs["errors"], inputs["covered"], inputs["delta"], bits)
    assert {"bits": bits, "error_upper": bound} == pytest.approx(expected, rel=1e-8)


def islands(n, seed=0):
    X = np.random.default_rng(seed).random((n, 2))
    return X, (np.abs(X - 0.25).max(axis=1) < 0.15) | (np.abs(X - 0.75).max(axis=1) < 0.15)


def test_a_disjunction_is_the_conjunction_of_the_other_class():
    (X, y), (fresh, truth) = islands(1500), islands(3000, 1)
    model = SetCoveringMachine("disjunction", max_squares=2).fit(X, y)
    assert (model.predict(fresh) != SetCoveringMachine(max_squares=2).fit(X, ~y).predict(fresh)).all()
    assert 1 - model.score(fresh, truth) < model.error_upper_ < 0.08


def test_a_square_may_fire_outside_itself():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    X[0] = 0
    model = SetCoveringMachine(p=inf).fit(X, np.abs(X).max(axis=1) < 0.5)
    assert [(each.centre, each.fires_inside) for each in model.squares_] == [(0, False)]
    assert model.error_ == 0


def test_centres_borders_and_ruler_rows_are_no_evidence():
    X, y = islands(300)
    model = SetCoveringMachine("disjunction", p=inf, max_squares=300, ruler_rows=30).fit(X, y)
    named = {row for each in model.squares_ for row in (each.centre, each.border)}
    assert model.bits_ == compression_bits(270, 2, len(model.squares_))
    assert model.error_upper_ == bounds.upper(0, 270 - len(named), 0.05, model.bits_)
    assert y[[each.centre for each in model.squares_ if each.fires_inside]].all()


def test_ruler_rows_undo_the_units_and_a_view_is_paid_for():
    X, y = islands(800)
    frame = pd.DataFrame({"noise": X[::-1, 0], "metres": X[:, 0], "microns": 1e6 * X[:, 1]})
    options = {"model_type": "disjunction", "max_squares": 2, "view": (1, 2)}
    model = SetCoveringMachine(**options, ruler_rows=200).fit(frame, y)
    assert model.error_ < 0.04 < 0.1 < SetCoveringMachine(**options).fit(frame, y).error_
    assert model.bits_ == pytest.approx(compression_bits(600, 2, 2) + log2(3))


def test_a_hunt_through_noise_breaks_only_an_uncharged_bound():
    charged, uncharged = [], []
    for random in map(np.random.default_rng, range(60)):
        X, y = random.random((80, 3)), random.integers(2, size=80)
        tried = [
            SetCoveringMachine(kind, p, most, view).fit(X, y)
            for kind in ("conjunction", "disjunction")
            for p, most in ((1, 1), (1, 4), (inf, 12))
            for view in ((0, 1), (1, 2))
        ]
        charged.append(min(model.error_upper_ for model in tried))
        uncharged.append(bounds.upper(round(80 * min(model.error_ for model in tried)), 80))
    assert np.mean(np.less(charged, 0.5)) <= 0.05 < 0.9 < np.mean(np.less(uncharged, 0.5))


def test_a_machine_with_no_squares_claims_nothing():
    model = SetCoveringMachine().fit(np.zeros((40, 1)), [0, 1] * 20)
    assert (model.squares_, model.error_upper_, model.predict([[5]]).tolist()) == ([], 1, [1])


@pytest.mark.parametrize("options", [{"view": (0, 0)}, {"view": (0, 2)}, {"view": (0,)}, {"ruler_rows": 50}])
def test_bad_options_are_explained(options):
    with pytest.raises(InputError, match=next(iter(options))):
        SetCoveringMachine(**options).fit(*islands(50))
