"""Derived columns through the commands, from the search to a file with only their inputs."""

import json
from itertools import permutations

import duckdb
import numpy as np
import pandas as pd
import pytest

import luckybox as lb
from luckybox.analysis import rows
from luckybox.rules import Box, Condition, Multibox
from luckybox.table import as_table

DERIVE = ["--derive", "load = amount / income", "--derive", "wait = paid - due", "--derive", "old = age * 2"]


@pytest.fixture
def loans(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 400, size=(3000, 3)), columns=["amount", "income", "age"])
    frame["due"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(300, size=3000), "D")
    frame["paid"] = frame.due + pd.to_timedelta(random.integers(40, size=3000), "D")
    is_late = frame.paid - frame.due > pd.Timedelta(days=33)
    frame["status"] = np.where(
        (frame.amount > 2 * frame.income) & (frame.income > 0) | is_late, "bad", "good"
    )
    monkeypatch.chdir(tmp_path)
    frame.to_csv("loans.csv", index=False)
    return frame


def test_fit_then_predict_check_and_export_with_only_the_used_inputs(run, loans):
    assert run("fit", "loans.csv", "--target", "status", *DERIVE, "--out", "r.json")[0] == 0
    rules = Multibox.load("r.json")
    assert (set(rules.used_derived.outputs), len(rules.derived.outputs)) == ({"load", "wait"}, 3)
    fewer = loans.drop(columns="age")
    answers = rules.classify(fewer).tolist()
    assert (answers == loans.status).mean() > 0.99
    fewer.to_csv("fewer.csv", index=False)
    assert run("predict", "r.json", "fewer.csv", "--out", "p.csv")[0] == 0
    assert pd.read_csv("p.csv").prediction.tolist() == answers
    assert run("check", "r.json", "fewer.csv")[0] == 0
    assert [
        row[0] for row in duckdb.sql(f"SELECT {run('export', 'r.json')[1]} FROM fewer").fetchall()
    ] == answers


def test_live_sql_has_one_certificate_in_memory_and_streamed(run, loans, tmp_path, monkeypatch):
    sql = "CASE WHEN AMOUNT / Income > 2 OR paid - due > 33 OR age IN ('7') THEN 'bad' ELSE 'good' END"
    (tmp_path / "live.sql").write_text(sql)
    command = ["check", "live.sql", "loans.csv", "--target", "status", "--json"]
    held = json.loads(run(*command)[1])["certificate"]
    monkeypatch.setattr(rows.FileRows, "_is_streamed", lambda self, rules: rules.is_portable)
    streamed = json.loads(run(*command)[1])["certificate"]
    assert held["error"] == streamed["error"] < 0.01
    assert held["bits"] == pytest.approx(streamed["bits"])


@pytest.mark.parametrize("target", ["age", "age > 200"])
def test_a_formula_may_not_use_the_target(run, loans, target):
    loans.assign(age=np.where(loans.age > 200, 300, 100)).to_csv("loans.csv", index=False)
    status, _, err = run("fit", "loans.csv", "--target", target, "--derive", "old = Age * 2")
    assert (status, "gives the target" in err) == (2, True)


def test_the_estimator_derives_and_predicts_from_the_inputs(loans):
    X = loans[["amount", "income"]]
    y = (X.amount > 2 * X.income) & (X.income > 0)
    model = lb.MultiboxClassifier(derive={"load": "amount / income"}).fit(X, y)
    assert model.score(X, y) > 0.99


def test_unused_formulas_and_names_change_no_price(loans):
    def bits(name, **others):
        rules = Multibox([Box("bad", [Condition(name, ">", 2)])], "good")
        X = loans.drop(columns="status")
        return lb.certify(rules.deriving({**others, name: "amount / income"}, X), X, loans.status).bits

    assert bits("load") == bits("z") == bits("load", a="age * 2", b="income / amount")
    plain = Multibox([Box("bad", [Condition("amount", ">", 2)])], "good")
    assert bits("load") > lb.certify(plain, loans.drop(columns="status"), loans.status).bits + 10


def test_the_best_of_hundreds_of_invented_formulas_is_not_called_real_on_noise():
    names = [f"x{place}" for place in range(8)]
    definitions = {f"{a}{sign}{b}": f"{a} {sign} {b}" for a, b in permutations(names, 2) for sign in "+-*/"}
    offer = Multibox().deriving(definitions, names).derived
    for seed in range(20):
        random = np.random.default_rng(seed)
        X, y = random.normal(size=(100, 8)), random.random(100) < 0.5
        table = offer.extend(as_table(X))
        name = max(offer.outputs, key=lambda name: ((table[name].values > 0) == y).mean())
        certificate = lb.certify(Multibox([Box(True, [Condition(name, ">", 0)])], False, offer), X, y)
        assert certificate.error < 0.45 < 0.5 <= certificate.error_upper
        assert not certificate.is_real


@pytest.mark.parametrize("command", [["views"], ["curve", "--pick", 3], ["suggest", "live.sql"]])
def test_the_other_searches_offer_them_too(run, loans, tmp_path, command):
    (tmp_path / "live.sql").write_text("CASE WHEN paid - due > 33 THEN 'bad' ELSE 'good' END")
    status, out, _ = run(*command, "loans.csv", "--target", "status", *DERIVE[:2])
    assert (status, "load >" in out or "load <" in out) == (0, True)
