import json
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import luckybox as lb
from luckybox.certificate import file_sums

WIDER = "CASE WHEN country = 'NL' THEN 'fraud' WHEN amount / (age + 1) > 1.5 THEN 'fraud' ELSE 'ok' END"
ON_CLAIMS = ("claims.csv", "--target", "status")


@pytest.fixture(autouse=True)
def wider(claims):
    Path("wider.sql").write_text(WIDER)


def compared(run, *more):
    status, out, err = run("compare", "drawn.sql", "wider.sql", *ON_CLAIMS, "--json", *more)
    assert status in (0, None), err
    return json.loads(out)


def test_json_has_what_python_gives(run, claims):
    result = lb.compare("drawn.sql", WIDER, claims.drop(columns="status"), claims.status, value="amount")
    assert compared(run, "--value", "amount") == json.loads(json.dumps(result.to_dict()))
    _, out, _ = run("check", "wider.sql", *ON_CLAIMS, "--against", "drawn.sql", "--value", "amount")
    assert result.verdict in out
    assert "of their amount" in out


@pytest.mark.parametrize("most_sums", [file_sums.MOST_SUMS, 3])
@pytest.mark.parametrize("more", [["--value", "amount"], ["--group", "distance"]])
def test_a_streamed_file_gives_what_a_held_one_does(run, monkeypatch, most_sums, more):
    held = compared(run, *more)
    monkeypatch.setattr("luckybox.analysis.rows.STREAMED_CELLS", 0)
    monkeypatch.setattr("luckybox.certificate.grid.MOST_ROWS", 0)
    monkeypatch.setattr(file_sums, "MOST_SUMS", most_sums if "--value" in more else max(most_sums, 1500))
    monkeypatch.setattr("luckybox.certificate.counting.MemoryRows.count", None)
    streamed = compared(run, *more)
    assert streamed["changes"] == held["changes"]
    assert streamed["claims"] == [pytest.approx(each) for each in held["claims"]]


def test_the_report_names_its_sources_and_compares_with_kept_rules(run, page):
    run("fit", *ON_CLAIMS, "--keep", "drawn.sql", "--max-conditions", "5", "--out", "new.json")
    run("check", "new.json", "claims.csv", "--report", "page.html", "--dialect", "mysql")
    page.set_content(Path("page.html").read_text(encoding="utf-8"))
    facts = page.get_by_test_id("facts").inner_text()
    for fact in ("claims.csv", "new.json", date.today().isoformat(), "accuracy", "mysql", "Rows held back"):
        assert fact in facts
    assert "`amount`" in page.locator("pre").last.inner_text()
    assert "Better: the new rules are wrong less often" in page.get_by_test_id("comparison").inner_text()
    assert "distance > 1.5 could be luck" in page.get_by_test_id("boxes").inner_text()
    assert "bits" not in page.locator("main").inner_text().replace("The price in bits", "")


def test_a_seal_on_the_old_rules_hides_its_rows_from_the_whole_report(run):
    run("fit", *ON_CLAIMS, "--seal", "0.2", "--max-conditions", "2", "--out", "old.json")
    before = Path("old.json").read_bytes()
    _, out, _ = run("compare", "old.json", "wider.sql", "claims.csv", "--report", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert "of 1,600 rows" in out
    assert "400 rows still sealed" in page
    assert "checked on 1,600 rows" in page
    assert "keeps rows sealed" in run("check", "wider.sql", *ON_CLAIMS, "--against", "old.json")[2]
    assert Path("old.json").read_bytes() == before


def test_a_value_for_one_check_is_not_saved_as_the_goal(run):
    run("fit", *ON_CLAIMS, "--seal", "0.2", "--max-conditions", "3", "--out", "rules.json")
    goal = lb.Multibox.load("rules.json").origin.goal
    _, out, _ = run(
        "check", "rules.json", "claims.csv", "--open-seal", "--label", "fraud", "--value", "amount"
    )
    assert "of their amount" in out
    assert lb.Multibox.load("rules.json").origin.goal == goal


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--label", "frod"], "nearest is 'fraud'"),
        (["--value", "amont"], "nearest is 'amount'"),
        (["--dialect", "mysql"], "add --report"),
        (["--drop-seal"], "changes no rule file"),
    ],
)
def test_a_mistake_gets_one_line(run, more, message):
    status, out, err = run("compare", "drawn.sql", "wider.sql", *ON_CLAIMS, *more)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_markers_that_only_the_old_rules_know_are_not_lost(run):
    run("fit", *ON_CLAIMS, "--missing", "999", "--max-conditions", "3", "--out", "old.json")
    run("fit", *ON_CLAIMS, "--missing", "0", "--max-conditions", "3", "--out", "new.json")
    assert "take 999" in run("compare", "old.json", "new.json", "claims.csv")[2]
    _, out, _ = run("compare", "old.json", "new.json", "claims.csv", "--missing", "999", "--missing", "0")
    assert "for missing too" in out


@pytest.mark.parametrize("out", ["scored.csv", "scored.parquet"])
def test_predict_names_the_box_that_fired(run, claims, out):
    rules = lb.Multibox.from_sql(WIDER)
    named = lb.Box("fraud", rules.boxes[1].conditions, name="=Dutch()")
    lb.Multibox([rules.boxes[0], named], "ok", rules.derived).save("named.json")
    run("predict", "named.json", "claims.csv", "--out", out)
    run("predict", "named.json", "claims.csv", "--out", out, "--reason")
    scored = pd.read_csv(out) if out.endswith("csv") else pd.read_parquet(out)
    reasons = [f"Box 1: {rules.boxes[0].text}", "'=Dutch()" if out.endswith("csv") else "=Dutch()", ""]
    assert scored.reason.fillna("").tolist() == [reasons[box] for box in rules.decide(claims)]
    assert scored.prediction.tolist() == rules.classify(claims).tolist()


def test_segments_get_a_report_and_no_comparison(run, page):
    run("segments", "claims.csv", "--target", "amount", "--top", "2", "--out", "found.json")
    _, out, _ = run("check", "found.json", "claims.csv", "--report", "page.html")
    page.set_content(Path("page.html").read_text(encoding="utf-8"))
    assert page.get_by_test_id("certificate").inner_text().split()[:20] == out.split()[:20]
    assert "Elsewhere" in page.get_by_test_id("boxes").inner_text()
    assert page.locator(".picture").count() == len(lb.Multibox.load("found.json").boxes) > 0
    assert "segments of an amount" in run("compare", "drawn.sql", "found.json", "claims.csv")[2]
    assert "segments of an amount" in run("check", "found.json", "claims.csv", "--value", "age")[2]
