"""Options on how to read a file, and files as other programs write them."""

import io
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from luckybox import Multibox

FIT = ["fit", "t.csv", "--target", "y", "--max-conditions", 2, "--out", "r.json"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predicted(run, *arguments):
    status, out, err = run("predict", *arguments)
    assert status == 0, err
    return pd.read_csv(io.StringIO(out)).prediction.tolist()


@pytest.mark.parametrize("table", ["t.csv", "t.parquet"])
def test_a_marker_for_one_column_is_remembered_and_exported(run, table):
    frame = pd.DataFrame({"score": [0, 0, 5, 5, 9] * 40, "debt": [0, 3, 0, 3, 0] * 40})
    frame["y"] = expected = ["no", "no", "yes", "no", "no"] * 40
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    Path("r.sql").write_text("CASE WHEN score < 7 AND debt < 1 THEN 'yes' ELSE 'no' END")
    options = ["--target", "y", "--missing", "Score=0", "--lock", 1, "--out", "r.json"]
    assert run("tidy", "r.sql", table, *options)[0] == 0
    rules = Multibox.load("r.json")
    exported = duckdb.from_df(frame).select(run("export", "r.json")[1]).fetchall()
    assert predicted(run, "r.json", table) == list(rules.classify(frame)) == expected
    assert [label for (label,) in exported] == expected
    frame.rename(columns=str.upper).to_csv("later.csv", index=False)
    assert predicted(run, "r.json", "later.csv") == expected


@pytest.mark.parametrize(
    ("option", "value", "matches"),
    [
        ("--missing", "-999", True),
        ("--missing", "-9999", False),
        ("--missing", "x=-999", True),
        ("--missing", "c=-999", False),
        ("--missing", "c=<=5", True),
        ("--missing", "<=5", True),
        ("--missing", "scor=0", False),
        ("--missing", "1900-01-01", True),
        ("--unit", "kg", False),
    ],
)
def test_an_option_that_matches_nothing_is_an_error_unless_it_is_remembered(run, option, value, matches):
    Path("t.csv").write_text("x,c,day\n1,a,31/01/2024\n-999.0,<=5,01/01/1900\n")
    rules = Multibox.from_sql("x > 0")
    rules.save("r.json")
    status, _, err = run("predict", "r.json", "t.csv", option, value)
    assert (status, "matches no cell" in err) == ((0, False) if matches else (2, True))
    reading = type(rules.origin.reading)(**{option.removeprefix("--"): [value]})
    rules.with_origin(reading=reading).save("r.json")
    assert run("predict", "r.json", "t.csv")[0] == run("predict", "r.json", "t.csv", option, value)[0] == 0


def test_na_among_the_labels_is_a_question(run):
    Path("t.csv").write_text('"x","y"\n' + '1,"a"\n2,"b"\n3,NA\n' * 30)
    status, _, err = run(*FIT)
    assert (status, "--missing y=NA" in err, "--text y" in err) == (2, True, True)
    assert "no label, left out: 30" in run(*FIT, "--missing", "y=NA")[2]
    assert "no label, left out: 30" in run("check", "r.json", "t.csv")[2]
    Path("r.json").unlink()
    assert "'NA', 'a', 'b'" in run(*FIT, "--text", "y")[2]


@pytest.mark.parametrize("separator", ["\t", " ", ","])
def test_r_s_header_without_a_cell_for_row_names(run, separator):
    lines = ['"x","c"', '"1",5,"a"', '"2",0,"a"', '"3",NA,"b"']
    Path("t.csv").write_text("\n".join(lines).replace(",", separator))
    Path("r.sql").write_text("x > 1")
    assert predicted(run, "r.sql", "t.csv") == [True, False, False]


def test_a_separator_that_ends_each_row_shifts_no_column(run):
    Path("t.csv").write_text("x,c\n5,0,\n0,5,\n")
    Path("r.sql").write_text("x > 1")
    assert predicted(run, "r.sql", "t.csv") == [True, False]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.csv", "c,x\na,1,5\nb,2,5\n", "more cells than the header"),
        ("t.json", '{"x": {"0": 1, "1": 2}, "c": {"0": "a", "1": "b"}}', "orient='records'"),
    ],
)
def test_a_layout_that_would_be_misread_is_named(run, name, text, cause):
    Path(name).write_text(text)
    Path("r.sql").write_text("x > 1")
    assert cause in run("predict", "r.sql", name)[2]


def test_trimmed_spaces_are_mentioned(run):
    text = "x,c,y\n" + "1,p,a\n1,q,b\n2,q,b\n" * 20
    Path("t.csv").write_text(text)
    assert "trimmed" not in run(*FIT)[2]
    Path("t.csv").write_text(text.replace(",", ", "))
    assert "trimmed from the name or the cells of 'c', 'y'" in run(*FIT)[2]


def test_columns_may_be_listed_with_commas(run):
    Path("t.csv").write_text('a,b,"c,d",e,f,y\n' + "1,1,1,1,1,p\n2,2,2,2,2,q\n" * 20)
    assert run(*FIT, "--leave-out", "a, b", "--leave-out", "c,d", "--text", "e,f")[0] == 0
    origin = Multibox.load("r.json").origin
    assert (origin.left_out, origin.reading.text) == (("a", "b", "c,d"), ("e", "f"))
