import json

import numpy as np
import pandas as pd
import pytest

from luckybox import InputError, Multibox
from luckybox.analysis import Analysis, rows
from luckybox.certificate import grid
from luckybox.cli.options import TableArgs
from luckybox.files import reader

RULES = Multibox.from_sql("CASE WHEN x > 0.5 THEN 'yes' ELSE 'no' END")


@pytest.fixture
def table(tmp_path):
    x = np.random.default_rng(0).random(3000)
    frame = pd.DataFrame({"x": x, "shop": np.arange(3000) % 7, "y": np.where(x > 0.45, "yes", "no")})
    frame.to_csv(tmp_path / "t.csv", index=False)
    return str(tmp_path / "t.csv")


def begin(table, rules=RULES, seal=None, learning=True, **options):
    return Analysis.begin(TableArgs(**options).rows(table, rules, learning), rules, seal)


def test_the_rules_remember_their_target_and_group(table):
    data = begin(table, begin(table, target="Y", group="SHOP").rules).visible
    assert (data.labels.name, data.groups.name) == ("y", "shop")
    with pytest.raises(InputError, match=r"--target.*'x', 'shop', 'y'"):
        begin(table)
    with pytest.raises(InputError, match="'y' gives the target, so it cannot be the --group"):
        begin(table, target="y", group="y")


@pytest.mark.parametrize("sample", [None, 500])
def test_examples_take_the_same_options(sample):
    data = begin(
        "example:payments:1000", Multibox(), target="amount > 100", leave_out=["hour"], sample=sample
    ).visible
    assert (data.n_rows, data.left_out, data.labels.levels) == (sample or 1000, {"hour"}, (False, True))
    assert any("generated" in note for note in data.notes)


@pytest.mark.parametrize("streamed_cells", [0, 10**6])
def test_a_table_past_memory_is_sampled_and_then_certified_whole(table, monkeypatch, streamed_cells):
    monkeypatch.setattr(grid, "MOST_ROWS", 0)
    whole = begin(table, target="y").certify()
    monkeypatch.setattr(reader, "MOST_CELLS_IN_MEMORY", 100)
    monkeypatch.setattr(reader, "SAMPLE_CELLS", 10_000)
    monkeypatch.setattr(rows, "STREAMED_CELLS", streamed_cells)
    analysis = begin(table, target="y")
    assert (analysis.visible.n_rows, analysis.certify()) == (1000, whole)
    assert "random sample of 1,000 of the table's 3,000" in analysis.notes[0]

    rules = analysis.remembered()
    for later in (TableArgs(), TableArgs(sample=200)):
        with pytest.raises(InputError, match="not fresh"):
            Analysis.fresh(later.rows(table, rules, learning=False), rules)


@pytest.mark.parametrize("sample", [None, 1000])
def test_a_seal_holds_whatever_is_sampled_later_and_its_rows_are_never_counted(table, monkeypatch, sample):
    sealed = begin(table, Multibox(), 0.2, target="y", sample=sample).with_boxes(RULES)
    monkeypatch.setattr(rows, "STREAMED_CELLS", 0)
    monkeypatch.setattr(reader, "MOST_CELLS_IN_MEMORY", 100)
    for later in (None, 500):
        assert begin(table, sealed.rules, learning=False, sample=later).certify() == sealed.certify()
    assert sealed.certify().n_rows == 0.8 * (sample or 3000)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("yes", "no", "cells"), [("'1'", "'0'", "1 0"), (1, 0, "1.0 0"), (True, False, "TRUE false")]
)
def test_check_reads_labels_as_the_rules_answer(run, tmp_path, monkeypatch, streamed, yes, no, cells):
    monkeypatch.setattr(rows, "STREAMED_CELLS", 0 if streamed else 10**6)
    monkeypatch.setattr(grid, "MOST_ROWS", 0)
    (tmp_path / "r.sql").write_text(f"CASE WHEN x > 5 THEN {yes} ELSE {no} END")
    (tmp_path / "t.csv").write_text(
        "X,dirty,target\n9,1,{0}\n1,2,{1}\n2,lots,{0}\n3,4,\n".format(*cells.split())
    )
    status, out, err = run("check", tmp_path / "r.sql", tmp_path / "t.csv", "--json")
    assert status == 0, err
    assert json.loads(out)["certificate"]["error"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("late_rows_leak", [True, False])
def test_sealed_rows_have_no_say_in_the_note_on_leaks(run, tmp_path, late_rows_leak):
    random, day = np.random.default_rng(0), np.arange(500)
    y = random.integers(2, size=500)
    hint = np.where(late_rows_leak | (day < 400), y, 1 - y) + random.random(500) / 2
    pd.DataFrame({"hint": hint, "day": day, "target": y}).to_csv(tmp_path / "t.csv", index=False)
    assert run("fit", tmp_path / "t.csv", "--time", "day")[2].count("Gives the target away: 'hint'") == 1
    assert ("target away" in run("fit", tmp_path / "t.csv")[2]) == late_rows_leak


@pytest.mark.parametrize(("n_labelled", "is_held"), [(3000, False), (1000, True)])
@pytest.mark.parametrize("blank", ["", "?"])
def test_a_large_file_is_held_wherever_the_grid_test_applies(table, monkeypatch, n_labelled, is_held, blank):
    frame = pd.read_csv(table)
    frame.assign(y=frame.y.where(frame.index >= 3000 - n_labelled, blank)).to_csv(table, index=False)
    missing = [blank] if blank and is_held else []
    monkeypatch.setattr(grid, "MOST_ROWS", 1000)
    held = begin(table, target="y", missing=missing).certify()
    monkeypatch.setattr(rows, "STREAMED_CELLS", 0)
    checked = begin(table, target="y", missing=missing, learning=False)
    assert (checked.rows.counted(RULES) is not None, checked.certify()) == (is_held, held)


def test_found_rules_keep_their_reserve_in_a_large_file(run, table, tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "MOST_ROWS", 0)
    assert run("fit", table, "--target", "y", "--out", tmp_path / "r.json")[0] == 0
    held = run("check", tmp_path / "r.json", table, "--json")[1]
    monkeypatch.setattr(rows, "STREAMED_CELLS", 0)
    assert Multibox.load(tmp_path / "r.json").origin.found
    assert run("check", tmp_path / "r.json", table, "--json")[1] == held
