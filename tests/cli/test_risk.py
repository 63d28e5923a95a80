import json

import pytest

from luckybox import Multibox

pytestmark = pytest.mark.usefixtures("claims")
FIT = ("fit", "claims.csv", "--target", "status")


def claim(out, measure):
    claims = json.loads(out)["certificate"]["claims"]
    return next(each for each in claims if (each["scope"], each["measure"]) == ("list", measure))


def test_costs_are_remembered_and_give_the_net_gain(run, claims):
    _, out, _ = run(
        *FIT, "--miss-cost", "0.5 * amount", "--alert-cost", "40", "--reserve", "0", "--out", "r.json"
    )
    alerts = claims[Multibox.load("r.json").classify(claims) == "fraud"]
    gain = (0.5 * alerts.amount).where(alerts.status == "fraud", -40).sum()
    assert f"it gains {gain:,.0f} per 2,000 rows" in out
    checked = claim(run("check", "r.json", "claims.csv", "--json")[1], "net gain per row")
    assert checked["observed"] == pytest.approx(gain / 2000)


def test_a_column_of_the_target_can_be_the_value_and_is_never_tested(run, claims):
    claims.assign(loss=claims.distance.where(claims.status == "fraud", 0)).drop(columns="status").to_csv(
        "loss.csv", index=False
    )
    options = "--target", "loss > 0", "--budget", "0.4", "--value", "loss", "--out", "r.json", "--json"
    assert 0.7 < claim(run("fit", "loss.csv", *options)[1], "value caught")["observed"] < 0.97
    assert "loss" not in Multibox.load("r.json").columns


def test_weights_are_remembered_and_are_no_feature(run, claims):
    claims.assign(w=(claims.status == "ok") * 4 + 1).to_csv("claims.csv", index=False)
    run(*FIT, "--weight", "w", "--out", "r.json")
    rules, weights = Multibox.load("r.json"), (claims.status == "ok") * 4 + 1
    error = weights[rules.classify(claims) != claims.status].sum() / weights.sum()
    assert "w" not in rules.columns
    assert claim(run("check", "r.json", "claims.csv", "--json")[1], "error")["observed"] == pytest.approx(
        error
    )


def test_kept_boxes_are_remembered_and_may_break_the_budget(run):
    _, _, err = run(*FIT, "--keep", "drawn.sql", "--budget", "0.05", "--out", "r.json")
    assert "breaks the budget of 5.0%" in " ".join(err.split())
    assert Multibox.from_sql(Multibox.load("r.json").origin.kept) == Multibox.load("drawn.sql")


def test_a_precision_out_of_reach_offers_the_nearest(run):
    _, _, err = run(*FIT, "--precision", "0.99", "--leave-out", "country,age")
    assert "is out of reach" in " ".join(err.split())


def test_a_curve_for_a_recall_has_verdicts(run):
    assert run("curve", *FIT[1:], "--recall", "0.8", "--max-conditions", "3")[1].count(" real") >= 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--recall 95", "a share above 0"),
        ("--recall 0.9 --alert-cost 2", "each name a goal"),
        ("--miss-cost 0", "above zero"),
        ("--miss-cost nan", "above zero"),
        ("--miss-cost amont", "'amont'"),
        ("--miss-cost age-amount", "zero or more"),
        ("--weight country", "weight column"),
    ],
)
def test_mistakes_get_one_message(run, options, message):
    status, _, err = run(*FIT, *options.split())
    assert status == 2
    assert message in " ".join(err.split())
