import csv
import math
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings

from luckybox.analysis import Analysis
from luckybox.certificate import Certifier
from luckybox.certificate.counting import MemoryRows
from luckybox.certificate.counts import COLUMNS_IF_UNKNOWN, certify_from_counts, columns_on_offer, read_counts
from luckybox.certificate.placement import Part
from luckybox.errors import InputError
from luckybox.rules import Box, Multibox
from luckybox.rules.count_query import count_query, label_sql
from luckybox.table import as_dataset
from tests.awkward import awkward_conditions, awkward_table, lists_of
from tests.engines import DIALECTS_RUN, DuckDB, all_engines

pytestmark = pytest.mark.filterwarnings("ignore:Column 'select' has whole numbers so long")

RULES = Multibox.from_sql("CASE WHEN a > 0.7 THEN 'yes' WHEN b < 0.2 AND c = 'u' THEN 'yes' ELSE 'no' END")


def payments(n_rows=2000, seed=0):
    random = np.random.default_rng(seed)
    columns = {name: random.random(n_rows) for name in "abde"} | {"c": random.choice(["u", "v"], n_rows)}
    right = RULES.classify(pa.table(columns)) == "yes"
    return pa.table(columns | {"y": np.where(right ^ (random.random(n_rows) < 0.1), "yes", "no")})


def dataset(table):
    return as_dataset(table.drop("y"), table["y"])


def figures(claims):
    return [each for claim in claims for each in (claim.observed, claim.lower, claim.upper)]


def counted(rules, table, target="y", **options):
    with duckdb.connect() as connection:
        query = count_query(rules, "t", label_sql(target, "duckdb"), **options)
        return DuckDB("duckdb", connection).load(table).rows(query)


TABLE = payments()
COUNTS = counted(RULES, TABLE, runner_up=True)


@pytest.fixture(scope="module")
def engines():
    with all_engines() as running:
        yield running


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres"])
@pytest.mark.parametrize(
    ("labels", "cells"),
    [
        (["a", "A", "NaN"], ["a", "A", "NaN", "a ", None]),
        ([0, 1], [0.0, 1.0, math.nan, None]),
        ([True, False], [True, False, None]),
    ],
    ids=["text", "numbers", "booleans"],
)
def test_each_engine_counts_what_python_counts(engines, dialect, labels, cells):
    table = awkward_table()
    table = table.append_column("y", pa.array((cells * len(table))[: len(table)]))
    engine, data = engines[dialect].load(table), dataset(table)

    @settings(max_examples=25)
    @given(lists_of(awkward_conditions, [labels]).filter(lambda rules: rules.boxes))
    def check(rules):
        expected = MemoryRows(data).tally(rules)
        query = count_query(rules, "t", label_sql("y", dialect), dialect, runner_up=True)
        tally = read_counts(rules, engine.rows(query))[0]
        assert list(tally.classes) == list(expected.classes)
        assert tally.counts.tolist() == expected.counts.tolist()
        parts = [Part(kind, box) for box in range(len(rules.boxes)) for kind in ("contested", "unanswered")]
        assert tally.sums(parts).tolist() == expected.sums(parts).tolist()

    check()


@pytest.mark.parametrize("dialect", DIALECTS_RUN)
@pytest.mark.parametrize("runner_up", [False, True])
def test_each_engine_counts_whole_groups_as_memory_does(engines, dialect, runner_up):
    random, table = np.random.default_rng(0), payments(3000)
    # Many small groups, a few with more cells than are merged, and one of the rows that name none.
    shops = np.where(np.arange(3000) < 2000, random.integers(900, size=3000), np.arange(3000) // 250 + 900)
    labels = np.where(random.random(3000) < 0.2, random.choice(["No", "maybe", None], 3000), table["y"])
    table = table.drop("y").append_column("y", pa.array(labels))
    table = table.append_column("shop", pa.array(shops, mask=shops == 911))
    query = count_query(RULES, "t", label_sql("y", dialect), dialect, group="shop", runner_up=runner_up)
    remote = certify_from_counts(RULES, engines[dialect].load(table).rows(query), basis="fresh")
    data = as_dataset(table.drop(["y", "shop"]), table["y"], groups=table["shop"])
    direct = Certifier(data, basis="fresh").certify(RULES)
    assert (remote.n_rows, remote.n_units, remote.unit) == (direct.n_rows, direct.n_units, "'shop'")
    assert figures(remote.claims) == pytest.approx(figures(direct.claims))
    assert remote.p_luck == pytest.approx(direct.p_luck, rel=1e-6, abs=0)


def test_many_small_groups_make_a_small_result():
    rules = Multibox.from_sql("x > 4")
    source = "(SELECT range % 7 AS x, range % 5 AS y, range // 3 AS g FROM range(60000))"
    counts = duckdb.sql(count_query(rules, source, "y > 3", group="g")).pl()
    certificate = certify_from_counts(rules, counts)
    assert len(counts) < 50
    assert (certificate.n_rows, certificate.n_units) == (60_000, 20_000)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[1:], "lost or repeated"),
        (lambda rows: [{k: v for k, v in row.items() if k != "profile"} for row in rows], "no column"),
        (lambda rows: [row | {"profile": 1} for row in rows], "whole groups"),
    ],
)
def test_damaged_counts_of_groups_are_refused(change, message):
    rows = counted(RULES, TABLE.append_column("shop", pa.array(np.arange(2000) // 3)), group="shop")
    with pytest.raises(InputError, match=message):
        certify_from_counts(RULES, change(rows))


def test_counts_of_one_row_from_each_group_still_open():
    drawn = certify_from_counts(RULES, [row | {"grouped_by": "shop"} for row in COUNTS])
    assert (drawn.group, drawn.error_upper) == ("shop", certify_from_counts(RULES, COUNTS).error_upper)


@pytest.mark.parametrize(("yes", "no"), [("t", "f"), ("1", "0"), (1, 0), (True, False)])
def test_answers_of_true_and_false_meet_each_spelling_of_a_boolean(yes, no):
    rules = Multibox.from_sql("CASE WHEN x > 0 THEN 'true' ELSE 'false' END")
    rows = counted(rules, pa.table({"x": [1, 1, 0, 0], "y": ["true", "false", "false", "false"]}))
    spelt = [row | {"label": yes if row["label"] == "true" else no} for row in rows]
    assert certify_from_counts(rules, spelt).error == 0.25


def test_a_target_may_be_a_condition_and_has_no_label_where_that_is_missing():
    rules, table = Multibox.from_sql("x > 0"), pa.table({"x": [1] * 5, "a>b": [0, 5, 9, math.nan, None]})
    assert read_counts(rules, counted(rules, table, '"a>b" > 1'))[0].counts.tolist() == [[1, 2], [0, 0]]
    assert read_counts(rules, counted(rules, table, '"a>b"'))[0].classes == (0, 5, 9)


def test_the_certificate_observes_what_the_table_gives_and_charges_no_less():
    direct, remote = Certifier(dataset(TABLE)).certify(RULES), certify_from_counts(RULES, COUNTS, n_columns=5)
    assert remote.is_real
    assert (remote.n_rows, remote.error, remote.coverage) == (direct.n_rows, direct.error, direct.coverage)
    assert [box.bits_earned for box in remote.boxes] == [box.bits_earned for box in direct.boxes]
    assert remote.bits >= direct.bits
    direct = Certifier(dataset(TABLE), basis="fresh").certify(RULES)
    remote = certify_from_counts(RULES, COUNTS, basis="fresh")
    # Counts do not tell which rows fail just one condition, so they judge none.
    assert [replace(box, conditions=()) for box in remote.boxes] == [
        replace(box, conditions=()) for box in direct.boxes
    ]
    assert replace(remote, boxes=()) == replace(direct, boxes=())


@settings(max_examples=60)
@given(lists_of(awkward_conditions, [[0, 1]]))
def test_no_list_is_cheaper_for_being_counted_elsewhere(rules):
    table = awkward_table().append_column("y", pa.array([0, 1] * 60))
    remote = certify_from_counts(rules, counted(rules, table), n_columns=table.num_columns - 1)
    assert remote.bits >= Certifier(dataset(table)).certify(rules).bits - 1e-9


def test_the_columns_on_offer_are_never_understated():
    data = dataset(TABLE)
    saved = Analysis.begin(data, RULES).remembered()
    edited = replace(saved, boxes=saved.boxes[:1])
    assert [columns_on_offer(saved, stated) for stated in (None, 3, 50)] == [5, 5, 50]
    assert columns_on_offer(RULES) == columns_on_offer(edited) == COLUMNS_IF_UNKNOWN
    assert certify_from_counts(RULES, COUNTS).bits > certify_from_counts(saved, COUNTS).bits + 40
    with pytest.raises(InputError, match="cannot have 2 columns"):
        columns_on_offer(RULES, 2)


SAVES = {
    "n.csv": lambda frame, path: frame.to_csv(path, index=False),
    "n[1].csv": lambda frame, path: frame.rename(columns=str.upper).to_csv(path, encoding="utf-8-sig"),
    "n.tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False, quoting=csv.QUOTE_ALL),
    "n.parquet": lambda frame, path: frame.to_parquet(path),
    "n.json": lambda frame, path: frame.to_json(path, orient="records"),
}


@pytest.mark.parametrize("name", SAVES)
@pytest.mark.parametrize(
    "labels",
    [("yes", "no"), ("1", "01"), ("NA", ""), ("2024-01-01", "2024-01-02"), (1, 0), (True, False), (0.5, 2.0)],
)
def test_labels_survive_a_file(tmp_path, name, labels):
    rules = Multibox([Box(labels[0], box.conditions) for box in RULES.boxes], labels[1])
    rows = counted(rules, TABLE.drop("y").append_column("y", pa.array(labels * 1000)))
    SAVES[name](pd.DataFrame(rows), tmp_path / name)
    assert certify_from_counts(rules, tmp_path / name) == certify_from_counts(rules, rows)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_a_dataframe_will_do(frame):
    assert certify_from_counts(RULES, frame(COUNTS)) == certify_from_counts(RULES, COUNTS)


def changed(**cells):
    return [COUNTS[0] | cells, *COUNTS[1:]]


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        (counted(replace(RULES, boxes=RULES.boxes[::-1]), TABLE), "other rules"),
        (changed(rules="luckybox-3-0"), "newer"),
        (COUNTS[1:], "lost or repeated"),
        (COUNTS * 2, "lost or repeated"),
        (changed(n=-1), "'n'"),
        (changed(n="1,234"), "'n'"),
        (changed(n=math.nan), "'n'"),
        (changed(box=3), "'box'"),
        (changed(runner_up=0.5), "'runner_up'"),
        ([row | {"label": row["label"].upper()} for row in COUNTS], "spell the labels alike"),
        ([], "no row"),
        (TABLE, "no column 'rules'"),
        ("nowhere.csv", "no file"),
        ([(1, 2)], "list of dicts"),
    ],
)
def test_counts_that_cannot_be_trusted_are_refused(counts, cause):
    with pytest.raises(InputError, match=cause):
        certify_from_counts(RULES, counts)


def test_rules_made_on_groups_refuse_counts_of_rows():
    with pytest.raises(InputError, match="grouped by 'shop'"):
        certify_from_counts(RULES.with_origin(group="shop"), COUNTS)
