from math import log2

import pytest

from luckybox.study import markers


@pytest.fixture
def series(play):
    """D1 has valleys at the second and fourth rounds and D2 falls throughout. E_out has one minimum."""
    rounds = zip([9, 5, 9, 5, 9], [25, 20, 15, 5, 4], [20, 10, 15, 20, 22], strict=True)
    return [
        play(out=(50, wrong), size=size, d1=d1, seen=10 + size, validation=(50, held_wrong))
        for size, (d1, held_wrong, wrong) in enumerate(rounds)
    ]


def test_flags_are_counted_against_minima_and_the_base_rate(series):
    found = markers.markers(series[::-1], "section 10")
    assert (found.rounds, found.minima, found.flagged, found.flagged_minima) == (3, 1, 2, 1)
    assert (found.mean_accuracy, found.unflagged_accuracy) == pytest.approx((0.7, 0.7))
    assert (found.p_minima, found.minima_gain.mean) == pytest.approx((5 / 9, 1 / 6))


def test_choices_use_no_out_of_sample_score(series, play):
    found = markers.choice([*series, play(pair=2)], "section 10")
    assert (found.series, found.flagged_series, found.bounds_broken) == (2, 1, 1)
    assert (found.gradient.accuracy, found.certificate.accuracy) == (0.6, 0.56)
    assert found.accuracy_gain.mean == pytest.approx(-0.04)


def test_the_certificate_pays_for_its_choice(series):
    assert markers.best_certified(series) == (series[-1], series[-1].validation.error_upper(0.05, log2(5)))
