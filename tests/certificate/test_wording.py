import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from luckybox import Box, Condition, Multibox, certify
from luckybox.certificate import wording
from luckybox.words import percent, percent_down, percent_up

X = np.random.default_rng(0).random((5000, 3))
HIGH = Box("<b>fraud", [Condition("x0", ">", 0.9)])


@given(st.floats(0, 1))
def test_bounds_are_rounded_outward(share):
    assert float(percent_down(share)[:-1]) - 1e-12 <= 100 * share <= float(percent_up(share)[:-1]) + 1e-12


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0%"), (1, "100%"), (0.041, "4.1%"), (2e-5, "0.002%"), (0.9996, "99.96%")]
)
def test_small_shares_do_not_pass_for_zero(share, text):
    assert percent(share) == text


def test_a_bound_that_says_nothing_looks_so():
    assert (percent_down(1e-12), percent_up(1 - 1e-12)) == ("0%", "100%")


def test_a_real_list_with_an_idle_box():
    rules = Multibox([HIGH, Box("ok", [Condition("x1", "<", 0.01)])], default="ok")
    certificate = certify(rules, X, np.where(X[:, 0] > 0.9, HIGH.label, "ok"))
    assert certificate.lines[0] == "Real: pure luck would do this well less than once in a million tries."
    assert (
        f"on new rows at most {percent_up(certificate.error_upper)} (95% confidence)" in certificate.lines[1]
    )
    assert "do not show that box 2 helps" in str(certificate)
    assert "Box 1" not in str(certificate)
    assert certificate.lines[-1].startswith("Assumes that these rows are independent")
    assert "<b>fraud" not in certificate._repr_html_()


def test_a_list_for_a_rare_class_leads_with_alerts_and_says_that_evidence_is_thin():
    text = str(certify(Multibox([HIGH], default="ok"), X, [HIGH.label] * 5 + ["ok"] * 4995))
    assert text.startswith("Could be luck")
    assert [line.split()[0] for line in text.splitlines()[1:5]] == ["Alerts", "Right", "Finds", "Wrong"]
    assert "The evidence is thin: only 5 rows" in text


def test_a_pure_box_that_another_makes_idle_is_not_called_luck():
    x = np.random.default_rng(0).random((2000, 2))
    wide, within, junk = Condition("x0", ">", 0.5), Condition("x0", ">", 0.7), Condition("x1", ">", 0.9)
    rules = Multibox([Box(True, [junk]), Box(True, [wide]), Box(True, [within])], False)
    certificate = certify(rules, x, x[:, 0] > 0.5)
    verdicts = [wording.box_verdict(certificate, box) for box in certificate.boxes]
    assert verdicts == ["could be luck", "real", "may add nothing"]
    assert "These rows do not show that boxes 1 and 3 help." in str(certificate)
