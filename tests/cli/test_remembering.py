"""What `fit` was told holds for every later command."""

import json

import pytest

from luckybox import Multibox

pytestmark = pytest.mark.usefixtures("claims")

FIT = "fit", "claims.csv", "--target", "status", "--out", "rules.json"


def test_a_column_that_was_left_out_stays_out(run):
    run(*FIT, "--leave-out", "country", "--max-conditions", 1)
    _, out, err = run("suggest", "rules.json", "claims.csv", "--out", "more.json")
    assert "Left out, as asked: 'country'" in err
    assert "country" not in out
    assert Multibox.load("more.json").origin.left_out == ("country",)


def test_the_goal_is_remembered_until_another_is_named(run):
    goal = json.loads(run(*FIT, "--budget", 0.05, "--max-conditions", 1, "--json")[1])["goal"]
    _, out, err = run("suggest", "rules.json", "claims.csv", "--json")
    assert (json.loads(out)["goal"], "as the rules remember" in err) == (goal, True)
    assert (
        json.loads(run("suggest", "rules.json", "claims.csv", "--goal", "accuracy", "--json")[1])["goal"]
        != goal
    )


def test_what_means_missing_is_remembered(run, claims):
    claims.assign(age=claims.age.where(claims.index % 5 > 0, -999)).to_csv("claims.csv", index=False)
    fitted = json.loads(run(*FIT, "--missing", "-999", "--json")[1])["certificate"]
    assert json.loads(run("check", "rules.json", "claims.csv", "--json")[1])["certificate"] == fitted
    flagged = run("predict", "rules.json", "claims.csv")[1].count(",fraud\n")
    assert flagged == sum(box["rows"] for box in fitted["boxes"] if box["label"] == "fraud")


def test_a_sample_changes_no_certificate(run):
    check = "check", "drawn.sql", "claims.csv", "--target", "status", "--json"
    assert run(*check)[1] == run(*check, "--sample", 300)[1]


def test_a_seal_on_a_sample_holds_through_a_plain_check(run):
    run(*FIT, "--sample", 1000, "--seal", 0.2)
    assert json.loads(run("check", "rules.json", "claims.csv", "--json")[1])["certificate"]["n_rows"] == 800
    opened = run("check", "rules.json", "claims.csv", "--open-seal", "--json")[1]
    assert json.loads(opened)["certificate"]["n_rows"] == 200


def test_a_seal_that_could_never_be_opened_is_refused(run):
    status, _, err = run("fit", "claims.csv", "--target", "status", "--seal", 0.2, "--out", "rules.sql")
    assert (status, "cannot record a seal" in err) == (2, True)
