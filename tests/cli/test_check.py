import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from luckybox import Multibox, certify

SQL = "CASE WHEN amount > 0.5 THEN 'fraud' ELSE 'ok' END"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.sql").write_text(SQL)
    batch("table.csv", seed=0)
    return tmp_path


def batch(name, seed, noise=0.1):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.random((1000, 2)).round(6), columns=["amount", "age"])
    frame["status"] = np.where((frame.amount > 0.5) ^ (random.random(1000) < noise), "fraud", "ok")
    frame.to_csv(name, index=False)


def test_json_has_what_python_gives(run):
    status, out, _ = run("check", "rules.sql", "table.csv", "--target", "status", "--json")
    frame, printed = pd.read_csv("table.csv"), json.loads(out)
    expected = certify(Multibox.from_sql(SQL), frame[["amount", "age"]], frame.status)
    assert (status, printed["n_conditions"]) == (0, 1)
    assert Multibox.from_sql(printed["sql"]) == Multibox.from_sql(SQL)
    assert printed["certificate"] == json.loads(json.dumps(expected.to_dict()))


def test_a_seal_stays_closed_until_asked_and_opens_once(run):
    run("fit", "table.csv", "--target", "status", "--seal", 0.2, "--out", "rules.json")
    _, out, err = run("check", "rules.json", "table.csv", "--json")
    assert json.loads(out)["certificate"]["n_rows"] == 800
    assert "200 rows are sealed" in err
    opened = json.loads(run("check", "rules.json", "table.csv", "--open-seal", "--json")[1])["certificate"]
    assert (opened["n_rows"], opened["bits"]) == (200, 0)
    _, again, err = run("check", "rules.json", "table.csv", "--open-seal", "--json")
    assert (json.loads(again)["certificate"], "when it was opened" in err) == (opened, True)
    assert run("check", "rules.json", "table.csv", "--fresh")[0] == 2
    assert json.loads(run("check", "rules.json", "table.csv", "--json")[1])["certificate"]["n_rows"] == 1000


@pytest.mark.parametrize("report", ["nowhere/report.html", "rules.sql", "table.csv"])
def test_a_report_that_cannot_be_written_spends_no_seal(run, folder, report):
    run("fit", "table.csv", "--target", "status", "--seal", 0.2, "--out", "rules.json")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    status, out, err = run("check", "rules.json", "table.csv", "--open-seal", "--report", report)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_rules_do_not_replace_a_table(run, folder):
    batch("other.csv", seed=1)
    assert run("fit", "table.csv", "--target", "status", "--out", "other.csv")[0] == 2
    assert (folder / "other.csv").read_text().startswith("amount,age,status")


def test_a_time_column_that_seals_nothing_says_so(run):
    fit = "fit", "table.csv", "--target", "status", "--out", "rules.json"
    run(*fit)
    assert "not sealed" in run(*fit, "--time", "age")[2]


def test_neither_a_changed_table_nor_fresh_rows_end_a_seal_unasked(run):
    run("fit", "table.csv", "--target", "status", "--seal", 0.2, "--out", "rules.json")
    batch("newer.csv", seed=1)
    run("check", "rules.json", "newer.csv", "--fresh")
    assert not Multibox.load("rules.json").origin.seal.opened
    pd.read_csv("table.csv").sort_values("age").to_csv("sorted.csv", index=False)
    before = Path("rules.json").read_text()
    for command in ("check rules.json", "suggest rules.json", "fit --target status --out rules.json"):
        status, _, err = run(*command.split(), "sorted.csv")
        assert (status, "--drop-seal" in err, Path("rules.json").read_text()) == (2, True, before)
    assert "counts as seen" in run("check", "rules.json", "sorted.csv", "--drop-seal")[2]
    assert Multibox.load("rules.json").origin.seal.opened


def test_a_watch_has_its_own_exit_status_and_the_report_marks_the_fallen_box(run, folder):
    run("fit", "table.csv", "--target", "status", "--out", "rules.json")
    batch("good.csv", seed=1)
    batch("bad.csv", seed=2, noise=0.45)
    assert run("check", "rules.json", "good.csv", "--watch", "watch.json")[0] == 0
    assert "counted once" in run("check", "rules.json", "good.csv", "--watch", "watch.json")[1]
    status, out, _ = run("check", "rules.json", "bad.csv", "--watch", "watch.json", "--report", "report.html")
    assert (status, "Alarm: box 1" in out) == (3, True)
    assert "No longer meets its bound" in (folder / "report.html").read_text(encoding="utf-8")


def test_counts_from_a_warehouse_give_the_same_observations(run):
    import duckdb

    query = run("export", "rules.sql", "--to", "sql", "--count-in", "payments", "--target", "status")[1]
    with duckdb.connect() as warehouse:
        warehouse.execute("CREATE TABLE payments AS FROM 'table.csv'")
        warehouse.sql(query).write_csv("counts.csv")
    remote = json.loads(run("check", "rules.sql", "counts.csv", "--counts", "--columns", 2, "--json")[1])
    local = json.loads(run("check", "rules.sql", "table.csv", "--target", "status", "--json")[1])
    assert remote["certificate"]["error"] == local["certificate"]["error"]
    assert remote["certificate"]["error_upper"] == pytest.approx(
        local["certificate"]["error_upper"], abs=0.02
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gone.json table.csv --target status", "gone.json"),
        ("rules.sql gone.csv --target status", "gone.csv"),
        ("rules.sql table.csv --target stats", "'status'"),
        ("rules.sql one_class.csv --target status", "one class"),
        ("rules.sql empty.csv --target status", "no rows"),
        ("damaged.json table.csv --target status", "damaged"),
        ("newer.json table.csv --target status", "upgrade luckybox"),
        ("rules.sql table.csv --target status --delta 2", "delta"),
        ("rules.sql table.csv --target status --open-seal", "no sealed rows"),
        ("rules.sql table.csv --frsh", "--fresh"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_the_report_as_it_was(run, folder, arguments, cause):
    (folder / "one_class.csv").write_text("amount,status\n0.1,ok\n0.7,ok\n")
    (folder / "empty.csv").write_text("amount,status\n")
    (folder / "damaged.json").write_text('{"format": "luckybox ru')
    (folder / "newer.json").write_text('{"format": "luckybox rules", "version": 99}')
    (folder / "report.html").write_text("before")
    status, out, err = run("check", *arguments.split(), "--report", "report.html", "--force")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert (folder / "report.html").read_text() == "before"


def test_the_report_never_replaces_an_input(run, folder):
    assert run("check", "rules.sql", "table.csv", "--target", "status", "--report", "rules.sql")[0] == 2
    assert (folder / "rules.sql").read_text() == SQL
