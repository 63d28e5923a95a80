import csv
import io
import json
import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from luckybox import Box, Condition, Multibox
from luckybox.files.predictions import write_predictions
from luckybox.files.source import Source
from luckybox.table.derived import Derived
from luckybox.table.embedding import Embedding

RULES = "CASE WHEN amount > 900 AND zip IN ('02134', '10001') THEN 'fraud' ELSE 'ok' END"


@pytest.fixture
def predict(run, tmp_path):
    def predict(text, *options, rules=RULES):
        (Multibox.from_sql(rules) if isinstance(rules, str) else rules).save(tmp_path / "rules.json")
        (tmp_path / "table.csv").write_bytes(text.encode())
        return run("predict", tmp_path / "rules.json", tmp_path / "table.csv", *options)

    return predict


def answers(out):
    return [row[-1] for row in csv.reader(io.StringIO(out))][1:]


def test_other_cells_pass_through_and_a_dirty_unused_column_is_no_matter(predict):
    rows = [
        ["", " Amount", "zip", "note", "NOTE", "when"],
        ["007", "1e3", "10001", 'a, "b"\n\nc', "=1+1", "01/02/2024"],
        ["1,5", " n/a", "02134", " é ", "TRUE", "about then"],
        ["", "", "", "", "", ""],
    ]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    status, out, _ = predict(text.getvalue())
    added = ["prediction", "fraud", "ok", "ok"]
    assert (status, list(csv.reader(io.StringIO(out)))) == (
        0,
        [[*row, cell] for row, cell in zip(rows, added, strict=True)],
    )


@pytest.mark.parametrize(
    ("condition", "cells", "expected"),
    [
        ("x = '10001'", ["10001", "10001.0"], ["1", "0"]),
        ("x = '?'", ["?", "a"], ["1", "0"]),
        ("x = ' Private'", [" Private", "Private"], ["1", "0"]),
        ("x = 'true'", ["true", "TRUE"], ["1", "0"]),
        ("x = TRUE", ["yes", "False", "1"], ["1", "0", "1"]),
        ("x > 5", ["007", "NaN", "inf", "NA"], ["1", "0", "1", "0"]),
        ("x > DATE '2024-01-01'", ["NA", "NA"], ["0", "0"]),
        ("x IS NULL", ["1", "n/a", "NaN"], ["0", "1", "1"]),
    ],
)
def test_columns_are_read_as_the_rules_test_them(predict, condition, cells, expected):
    text = "x,other\n" + "".join(f"{cell},a\n" for cell in cells)
    assert answers(predict(text, rules=f"CASE WHEN {condition} THEN 1 ELSE 0 END")[1]) == expected


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("us", "US"),
        ("2134", "02134"),
        ("10001.0", "10001"),
        ("True", "yes"),
        ("2024-01-31", "2024-01-31 00:00:00"),
        ("K\xf6ln", "Ko\u0308ln"),
    ],
)
def test_a_value_that_the_later_file_spells_otherwise_is_noted(predict, cell, value):
    rules = Multibox([Box(1, [Condition("c", "in", [value])])])
    assert f"has {cell!a}, which is not the rules' {value!a}" in predict(f"c,x\n{cell},1\n", rules=rules)[2]


def test_empty_text_is_told_from_missing_by_its_quotes(predict):
    _, out, err = predict('c,x\n"",1\n,2\n', rules="c = ''")
    assert (answers(out), "empty text" in err) == (["True", "False"], True)


def test_json_values_pass_through_with_their_types(run, tmp_path):
    rows = [{"x": 2, "ok": True, "tags": [1], "code": "7"}, {"x": 0.5, "ok": None, "tags": {}, "code": "a"}]
    (tmp_path / "r.sql").write_text("x > 1")
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run("predict", tmp_path / "r.sql", tmp_path / "t.jsonl", "--out", tmp_path / "out.jsonl")
    written = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert list(written) == [row | {"prediction": row["x"] > 1} for row in rows]


@pytest.mark.parametrize("name", ["rules.json", "table.csv"])
def test_an_input_is_never_overwritten(predict, tmp_path, name):
    status, _, err = predict("amount,zip\n1,a\n", "--out", tmp_path / name)
    assert (status, "would overwrite" in err) == (2, True)


def test_a_full_disk_is_named_and_leaves_the_previous_file(tmp_path):
    resource = pytest.importorskip("resource")
    (tmp_path / "out.csv").write_text("before")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    Multibox.from_sql("amount > 1").save(tmp_path / "rules.json")
    script = (
        f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, {usual[1]}));"
        "from luckybox.cli import main;"
        "main('predict rules.json example:payments --out out.csv --force'.split())"
    )
    done = subprocess.run([sys.executable, "-Bc", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "Cannot write: File too large" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "rules.json"]
    assert (tmp_path / "out.csv").read_text() == "before"


def test_added_cells_are_never_formulas(predict):
    labels = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "-1", "+", ">50K"]
    rules = Multibox([Box(label, [Condition("x", ">=", row)]) for row, label in enumerate(labels)])
    out = predict("x\n" + "".join(f"{row}\n" for row in range(-1, len(labels))), rules=rules)[1]
    assert answers(out) == ["", "'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "'\t=1", "-1", "+", ">50K"]


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("out.csv.gz", pd.read_csv),
        ("out.tsv", lambda path: pd.read_csv(path, sep="\t")),
        ("it's.parquet", pd.read_parquet),
        ("out.jsonl", lambda path: pd.read_json(path, lines=True)),
    ],
)
def test_out_formats(predict, tmp_path, name, load):
    assert predict("amount;zip\n1000,5;10001\n3;10001\n", "--out", tmp_path / name)[:2] == (0, "")
    assert load(tmp_path / name).prediction.tolist() == ["fraud", "ok"]


def test_a_table_with_no_rows_keeps_its_header(predict):
    assert predict("amount,zip\n")[:2] == (0, "amount,zip,prediction\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("amount,zip\n" + "1,a\n" * 3000 + "lots,a\n", "'amount' should hold numbers, but has 'lots'"),
        ("amout,zip\n1,a\n", "no column 'amount'; the nearest is 'amout'"),
        ("amount,zip,prediction\n1,a,b\n", "--column"),
    ],
    ids=range(3),
)
def test_a_failed_run_prints_one_line_and_changes_nothing(predict, tmp_path, text, message):
    (tmp_path / "out.csv").write_text("before")
    for options in ((), ("--out", tmp_path / "out.csv", "--force")):
        status, out, err = predict(text, *options)
        assert (status, out, err.count("\n")) == (2, "", 1)
        assert message in err
    assert (tmp_path / "out.csv").read_text() == "before"
    assert {path.name for path in tmp_path.iterdir()} == {"out.csv", "rules.json", "table.csv"}


def test_a_parquet_column_of_the_wrong_kind_is_refused(run, tmp_path):
    (tmp_path / "rules.sql").write_text(RULES)
    pl.DataFrame({"amount": [1000], "zip": [10001]}).write_parquet(tmp_path / "t.parquet")
    arguments = ("predict", tmp_path / "rules.sql", tmp_path / "t.parquet")
    assert "test 'zip' as text, but it holds numbers" in run(*arguments)[2]
    assert answers(run(*arguments, "--text", "zip")[1]) == ["fraud"]


def test_rules_with_graph_features(predict):
    embedding = Embedding(("x",), ("graph",), (1.0,), ((0.0,), (4.0,)), ((-1.0,), (1.0,)))
    boxes = [Box("far", [Condition("graph", ">", 0)]), Box("odd", [Condition("c", "in", ["b"])])]
    out = predict("x,c\n1,a\n3,a\n,a\n3,b\n", rules=Multibox(boxes, None, Derived([embedding])))[1]
    assert answers(out) == ["", "far", "", "odd"]


NUMBERS = [0.1, float(np.float32(0.1)), 0.671, -0.0, 2.0**53, 1e300]
WORDS = ["a", "A", "it's", "é", "1"]
MOMENTS = [datetime(1969, 12, 31, 23, 59, 59, 999_999), datetime(2024, 3, 31, 1, 30)]
COLUMNS = {
    "x": (pl.Float64, [*NUMBERS, np.nan, np.inf, -np.inf]),
    "X": (pl.Float32, NUMBERS[:4]),
    'big "n"': (pl.Int64, [0, 2**53, 2**53 + 1]),
    "word": (pl.String, WORDS),
    "flag": (pl.Boolean, [True, False]),
    "when": (pl.Datetime("ns"), MOMENTS),
    "zoned": (pl.Datetime("us", "Asia/Tokyo"), [each.replace(tzinfo=UTC) for each in MOMENTS]),
}
EDGES, SETS = st.sampled_from(["<", "<=", ">", ">="]), st.sampled_from(["in", "not in"])
CONDITIONS = st.one_of(
    st.builds(
        Condition, st.sampled_from(list(COLUMNS)[:3]), EDGES | SETS, st.sampled_from(NUMBERS), st.booleans()
    ),
    st.builds(Condition, st.just("word"), SETS, st.sets(st.sampled_from(WORDS), min_size=1), st.booleans()),
    st.builds(Condition, st.just("flag"), SETS, st.booleans(), st.booleans()),
    st.builds(Condition, st.sampled_from(["when", "zoned"]), EDGES, st.sampled_from(MOMENTS), st.booleans()),
    st.builds(Condition, st.sampled_from(list(COLUMNS)), st.sampled_from(["is missing", "is not missing"])),
)
BOXES = st.builds(Box, st.sampled_from(["p", "q", "r"]), st.lists(CONDITIONS, max_size=2))


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rules=st.builds(Multibox, st.lists(BOXES, max_size=4), st.sampled_from(["q", None])))
def test_a_streamed_file_gets_the_answers_of_classify(tmp_path, suffix, rules):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        pl.Series(name, [*values, None], kind).gather(random.integers(len(values) + 1, size=200))
        for name, (kind, values) in COLUMNS.items()
    )
    saved = frame if suffix == "parquet" else frame.cast({"X": pl.Float64})
    getattr(saved, f"write_{suffix}")(tmp_path / f"in.{suffix}")
    with Source(tmp_path / f"in.{suffix}") as source:
        write_predictions(rules, source, tmp_path / "out.csv")
    assert answers((tmp_path / "out.csv").read_text()) == [each or "" for each in rules.classify(frame)]
