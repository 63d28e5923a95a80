"""The files in `files/` were written by commit bf62604, and `figures.json` holds what it said of them.

Never write them again with a later release: they stand for what users have stored.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from luckybox import Multibox
from luckybox.rules.rule_file import from_json, to_json
from tests.doors import edit, studio_on

FILES = Path(__file__).with_name("files")
FIGURES = json.loads((FILES / "figures.json").read_text())
SEALED = {
    "plain": "plain.csv",
    "sample": "plain.csv",
    "copies": "copies.csv",
    "time": "visits.csv",
    "group": "visits.csv",
    "sample_group": "visits.csv",
}


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "files"))


def checked(run, *arguments):
    status, out, err = run("check", *arguments, "--json")
    assert status == 0, err
    return json.loads(out)


def assert_same_figures(certificate, name):
    assert [list(box["class_rows"]) for box in certificate["boxes"]] == FIGURES[name]["class_rows"]
    assert certificate["n_rows"] == FIGURES[name]["n_rows"]
    if not certificate["unit"]:  # otherwise the figures are now averages over groups
        assert certificate["error"] == pytest.approx(FIGURES[name]["error"])
        assert certificate["error_upper"] == pytest.approx(FIGURES[name]["error_upper"], abs=0.01)


def is_within(old, new):
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    return old == new


@pytest.mark.parametrize("name", [*SEALED, "opened", "drawn"])
def test_a_rule_file_opens_whole(name):
    rules = Multibox.load(f"{name}.json")
    old = json.loads(Path(f"{name}.json").read_text(encoding="utf-8"))
    assert is_within(old | {"version": 2}, json.loads(to_json(rules)))
    assert rules.promise is not None
    assert from_json(to_json(rules)).origin == rules.origin
    assert rules.origin.seal.sample == (301 if "sample" in name else None)


@pytest.mark.parametrize(("name", "table"), SEALED.items())
def test_a_closed_seal_stays_closed_and_then_opens_on_the_same_rows(run, name, table):
    n_rows = 301 if "sample" in name else 500
    assert checked(run, f"{name}.json", table)["certificate"]["n_rows"] == n_rows - FIGURES[name]["n_rows"]
    assert not Multibox.load(f"{name}.json").origin.seal.opened
    assert_same_figures(checked(run, f"{name}.json", table, "--open-seal")["certificate"], name)


def test_an_opened_seal_stays_open_and_its_table_is_known_when_grown(run):
    assert checked(run, "opened.json", "plain.csv")["certificate"]["n_rows"] == 500
    pd.concat(map(pd.read_csv, ["plain.csv", "batch.csv"])).to_csv("grown.csv", index=False)
    for table in ("plain.csv", "grown.csv"):
        status, _, err = run("check", "opened.json", table, "--fresh")
        assert status != 0
        assert "fresh" in err
    assert checked(run, "opened.json", "batch.csv", "--fresh")["certificate"]["basis"] == "fresh"


def test_an_undo_history_keeps_its_steps_and_what_the_sealed_rows_said():
    Path("drawn.history").rename(".drawn.json.history")
    studio = studio_on("drawn.json", "plain.csv")
    snapshot = studio.workspace.snapshot()
    assert [(layer.id, layer.locked) for layer in snapshot.draft.layers] == [("a", True), ("b", False)]
    assert_same_figures(snapshot.analysis.sealed_certificate.to_dict(), "drawn")
    for _ in range(2):
        assert "error" not in edit(studio, action="undo")
    assert len(Multibox.load("drawn.json").boxes) == 1
    assert Multibox.load("drawn.json").origin.seal.opened


def test_a_watch_goes_on_and_knows_the_rows_that_it_was_fed(run):
    pd.read_csv("batch.csv")[::-2].to_csv("again.csv", index=False)
    for table, repeated in [("batch.csv", 100), ("again.csv", 50)]:
        watch = checked(run, "opened.json", table, "--watch", "watch.json")["watch"]
        assert (watch["n_batches"], watch["n_rows"], watch["repeated"]) == (1, 100, repeated)
    pd.read_csv("batch.csv").eval("z = z + 1000").to_csv("next.csv", index=False)
    assert checked(run, "opened.json", "next.csv", "--watch", "watch.json")["watch"]["n_rows"] == 200


def test_a_count_result_is_certified(run):
    assert_same_figures(checked(run, "opened.json", "counts.csv", "--counts")["certificate"], "counts")
