import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from luckybox import Box, Condition, InputError, Multibox, bounds, certify
from luckybox.analysis import Analysis
from luckybox.certificate import Certificate, Certifier, claims
from luckybox.table import Dates, as_dataset
from tests.strategies import LABELS, multiboxes, small_table

TABLE = small_table(200)
Y = np.where(TABLE["x"].values > 0, "a", np.random.default_rng(1).choice(LABELS, 200)).astype(object)
SHARED = Certifier(as_dataset(TABLE, Y))
HIGH = Multibox([Box(1, [Condition("x0", ">", 0.5)])], default=0)


def planted(n_rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.random((n_rows, 4))
    return X, HIGH.classify(X) ^ (random.random(n_rows) < 0.1)


@given(multiboxes)
@settings(max_examples=60)
def test_a_certifier_that_has_seen_other_lists_gives_what_a_new_one_gives(rules):
    certificate = SHARED.certify(rules)
    assert certificate == Certifier(as_dataset(TABLE, Y, independent=True)).certify(rules)
    assert [box.rows for box in certificate.boxes] == [
        (rules.decide(TABLE) == j).sum() for j in range(len(rules.boxes))
    ]
    assert (
        Certificate.from_dict(json.loads(json.dumps(certificate.to_dict(), allow_nan=False))) == certificate
    )


def test_a_box_pays_for_the_later_boxes_that_could_overlap_it_and_no_others():
    X, y = planted(2000)

    def bound(*later):
        return certify(Multibox([*HIGH.boxes, *later]), X, y).boxes[0].precision_lower

    assert bound(Box(0, [Condition("x0", "<", 0.25)])) == bound()
    assert bound(Box(0, [Condition("x1", ">", 7)])) < bound()  # holds no row here, but could


def test_a_narrower_table_does_not_make_the_choice_of_columns_cheap():
    X, y = planted(500)
    certificate = certify(HIGH, X, y)
    assert certify(HIGH, X[:, :1], y).bits < certificate.bits
    assert certify(Analysis.begin(as_dataset(X, y), HIGH).remembered(), X[:, :1], y).bits == certificate.bits


def test_fresh_rows_are_free_but_never_the_rows_it_was_made_on():
    X, y = planted(500)
    rules = Analysis.begin(as_dataset(X, y), HIGH).remembered()
    fresh = certify(rules, *planted(500, seed=1), fresh=True)
    assert (fresh.bits, fresh.error_upper) == (0, bounds.upper(round(fresh.error * 500), 500, 0.025))
    with pytest.raises(InputError, match="not fresh"):
        certify(rules, X, y, fresh=True)


def test_a_promise_lapses_when_the_list_is_edited():
    X, y = planted(500)
    rules = Analysis.begin(as_dataset(X, y), HIGH).remembered()
    assert rules.promise.error_upper == certify(HIGH, X, y).error_upper
    assert replace(rules, default=None).promise is None


def test_weights_count_as_deleted_and_repeated_rows_but_are_not_more_evidence():
    X, y = planted(900)
    weights = np.arange(900) % 3
    weighted = certify(HIGH, X, y, sample_weight=weights)
    repeated = certify(HIGH, X.repeat(weights, axis=0), y.repeat(weights), independent=True)
    assert (weighted.error, weighted.boxes[0].rows) == (pytest.approx(repeated.error), repeated.boxes[0].rows)
    assert weighted.error_upper > repeated.error_upper
    assert certify(HIGH, X, y, sample_weight=np.full(900, 50)).error_upper == certify(HIGH, X, y).error_upper


def test_copied_rows_count_once_unless_declared_independent():
    random = np.random.default_rng(3)
    X = random.random((30, 4))
    y = HIGH.classify(X) ^ (np.arange(30) % 3 == 0)
    copied = certify(HIGH, X.repeat(50, axis=0), y.repeat(50))
    assert not copied.is_real
    assert "the average row appears 50.0 times" in str(copied)
    assert certify(HIGH, X.repeat(50, axis=0), y.repeat(50), independent=True).is_real


def test_a_row_number_does_not_hide_copies():
    X, y = planted(40)
    frame = pd.DataFrame(X.repeat(50, axis=0)).add_prefix("x").assign(row_id=range(2000))
    assert certify(HIGH, frame, y.repeat(50)).discounted


def test_copies_are_found_in_a_large_table_and_never_get_a_plain_real():
    X, y = planted(200_000)
    assert certify(HIGH, np.tile(X, (2, 1)), np.tile(y, 2)).verdict.startswith("Real only if")


def test_rows_equal_by_chance_raise_no_doubt():
    X, y = planted(5000)
    assert certify(HIGH, X.round(), y).doubts == ()


@pytest.mark.parametrize("shares_labels", [False, True])
def test_a_repeated_id_qualifies_the_verdict_only_if_its_rows_are_alike(shares_labels):
    X, y = planted(3000)
    customer = (np.argsort(np.argsort(X[:, 0])) if shares_labels else np.arange(3000)) // 10
    frame = pd.DataFrame({"x0": X[:, 0], "customer_id": customer})
    certificate = certify(HIGH, frame, y)
    assert certificate.verdict.startswith("Real only if") == certificate.discounted == shares_labels
    assert certify(HIGH, frame, y, groups=frame.customer_id).verdict.startswith("Real:")


def test_periods_show_drift():
    X, y = planted(1000)
    y[800:] = 1 - y[800:]
    data = replace(as_dataset(X, y), times=Dates("day", np.arange(1000) * 86_400e6))
    periods = Certifier(data).certify(HIGH).periods
    assert [period.error > 0.5 for period in periods] == [False] * 4 + [True]
    assert (periods[0].first, sum(period.rows for period in periods)) == ("1970-01-01", 1000)


def test_every_figure_is_a_claim_and_the_budget_is_whole():
    certificate = certify(HIGH, *planted(1000))
    seen = [[claims.PLAIN, claims.RESERVE], [claims.PLAIN, claims.RESERVE_FOR_ALERTS]]
    for budgets in (*seen, [claims.FRESH], [claims.FRESH_FOR_ALERTS]):
        assert sum(sum(budget.values()) for budget in budgets) == pytest.approx(1)
    assert certificate.claim("box 1", "precision").lower == certificate.boxes[0].precision_lower
    printed = json.loads(json.dumps(certificate.to_dict()))
    assert {tuple(claim) for claim in printed["claims"]} == {
        ("scope", "measure", "observed", "lower", "upper")
    }
    assert Certificate.from_dict(printed) == certificate


@pytest.mark.parametrize("labels", [["0", "1"], ["yes", "no"]])
def test_labels_spelt_another_way_are_refused(labels):
    with pytest.raises(InputError, match="target's labels"):
        certify(HIGH, np.zeros((2, 1)), labels)


def test_a_batch_that_lacks_a_class_can_be_certified():
    certificate = certify(HIGH, np.array([[0.0], [1.0]]), [0, 0])
    assert (certificate.error, certificate.is_real, certificate.boxes[0].lift) == (0.5, False, None)


def test_a_perfect_list_of_many_small_classes_is_real():
    X = np.random.default_rng(0).random((600, 1))
    rules = Multibox([Box(j, [Condition("x0", ">=", j / 20)]) for j in range(1, 20)], default=0)
    assert certify(rules, X, rules.classify(X)).is_real


@pytest.mark.parametrize(
    ("name", "spelling"),
    [("card_number", int), ("cust_no", int), ("src_ip", int), ("who", "u{}@example.org".format)],
)
def test_the_usual_keys_of_fraud_data_are_taken_for_ids(name, spelling):
    random, holder = np.random.default_rng(0), np.arange(60).repeat(40)
    X = pd.DataFrame({name: map(spelling, holder), "a": random.random(60)[holder], "b": random.random(2400)})
    certificate = certify(Multibox([Box(True, [Condition("a", ">", 0.5)])], False), X, X.a > 0.5)
    assert certificate.discounted
    assert name in certificate.doubts[0]


def test_seen_rows_are_not_fresh_for_being_sorted_or_given_another_column():
    random = np.random.default_rng(0)
    X, y = pd.DataFrame(random.random((300, 2)), columns=["a", "b"]), pd.Series(random.random(300) < 0.5)
    drawn = Multibox([Box(True, [Condition("a", ">", 0.5)])], False)
    rules, order = Analysis.begin(as_dataset(X, y), drawn).remembered(), X.b.argsort()
    with pytest.raises(InputError, match="not fresh"):
        certify(rules, X.assign(prediction=1).iloc[order, ::-1], y[order], fresh=True)
    assert certify(rules, X + 1e-6, y, fresh=True).basis == "fresh"
