import operator
import pickle
from datetime import UTC, date, datetime, timedelta, timezone
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from luckybox import Box, Condition, InputError, Multibox
from luckybox.rules import cover
from luckybox.rules.geometry import overlaps
from luckybox.table import Categories
from tests.strategies import conditions, multiboxes, small_table

TABLE = small_table(150)
TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TESTS |= {"in": lambda cell, listed: cell in listed, "not in": lambda cell, listed: cell not in listed}


def passes(condition, row):
    column = TABLE[condition.column]
    if column.missing()[row]:
        return condition.op == "is missing" or condition.or_missing
    cell = column.levels[column.codes[row]] if isinstance(column, Categories) else column.values[row]
    return (
        TESTS[condition.op](cell, condition.value) if condition.op in TESTS else condition.op != "is missing"
    )


@given(multiboxes)
def test_classify_against_a_row_by_row_twin(rules):
    expected = [rules.default] * TABLE.n_rows
    for box in rules.boxes:
        for row in range(TABLE.n_rows):
            if all(passes(condition, row) for condition in box.conditions):
                expected[row] = box.label
    assert rules.classify(TABLE).tolist() == expected


@given(conditions)
def test_a_negation_passes_exactly_the_other_rows(condition):
    column = TABLE[condition.column]
    assert (condition.bind(column)(slice(None)) != condition.negated().bind(column)(slice(None))).all()


@given(multiboxes)
def test_boxes_that_share_a_row_are_never_called_disjoint(rules):
    members = cover.inside(rules.boxes, small_table(3000))
    assert not (cover.count(members[:, None] & members) > 0)[~overlaps(rules.boxes)].any()


def test_disjointness_is_geometric():
    left, right, touching = (Box(1, [Condition("x", op, 5)]) for op in ("<", ">=", "<="))
    assert overlaps([left, right, touching]).tolist() == [[1, 0, 1], [0, 1, 1], [1, 1, 1]]
    assert overlaps([Box(1, [Condition("c", "not in", [level])]) for level in "pq"]).all()


def test_a_long_integer_can_be_an_edge_but_not_in_a_set():
    with pytest.raises(InputError, match=r"text '4111111111111111112'.*--text 'card'"):
        Multibox.from_sql("card = 4111111111111111112")
    nanoseconds = np.array([[1_700_000_000 * 10**9], [1_700_000_002 * 10**9]])
    assert Multibox.from_sql("x0 > 1700000001000000000").classify(nanoseconds).tolist() == [False, True]


@pytest.mark.parametrize(
    ("label", "answers"), [(1, "[1, 1, 0]"), (2.0, "[1.0, 2.0, 0.0]"), (False, "[True, False, False]")]
)
def test_booleans_among_numbers_are_spelt_as_numbers(label, answers):
    assert str(Multibox([Box(True), Box(label)], False).answers) == answers


@pytest.mark.parametrize("n_boxes", [1, 126, 127, 128, 300])
def test_many_boxes_on_many_rows_of_a_strided_array(n_boxes):
    X = np.random.default_rng(0).uniform(-1, n_boxes, (50_001, 3))
    rules = Multibox([Box(j, [Condition("x1", ">=", j)]) for j in range(n_boxes)], default=-1)
    assert (rules.classify(X) == np.floor(X[:, 1])).all()


def test_numbers_compare_as_float64():
    rules = Multibox([Box("in", [Condition("x0", "<=", 0.1)])])
    assert rules.classify(np.float32([[0.1], [0.09]])).tolist() == [None, "in"]


def test_dates_and_time_zones():
    moments = pd.to_datetime(["2024-01-01 23:30", "2024-01-02 00:30", None])
    naive = Multibox([Box(1, [Condition("t", ">=", date(2024, 1, 2))])], default=0)
    assert naive.classify(pd.DataFrame({"t": moments})).tolist() == [0, 1, 0]
    edge = Condition("t", ">=", datetime(2024, 1, 2, 1, tzinfo=timezone(timedelta(hours=1))))
    assert edge.value == datetime(2024, 1, 2, tzinfo=UTC)
    zoned = pd.DataFrame({"t": moments.tz_localize("UTC").tz_convert("Asia/Tokyo")})
    assert Multibox([Box(1, [edge])], default=0).classify(zoned).tolist() == [0, 1, 0]


def test_only_the_columns_used_are_needed_and_a_renamed_one_is_named():
    rules = Multibox([Box("big", [Condition("amount", ">", 5)])])
    assert rules.classify(pd.DataFrame({"amount": [9], "junk": [[1, 2]]})).tolist() == ["big"]
    with pytest.raises(InputError, match=r"'amount'.*'Amount_usd'"):
        rules.classify(pd.DataFrame({"Amount_usd": [9], "age": [1]}))


@pytest.mark.parametrize(
    "condition",
    [
        Condition("c", ">", 1),
        Condition("x", "in", ["p"]),
        Condition("c", "in", [1]),
        Condition("x", "<", date(2020, 1, 1)),
    ],
)
def test_a_test_of_the_wrong_kind_is_refused_unless_the_column_is_empty(condition):
    rules = Multibox([Box(1, [condition])], default=0)
    with pytest.raises(InputError, match="holds"):
        rules.classify(TABLE)
    assert not rules.classify(TABLE.take(TABLE[condition.column].missing())).any()


@pytest.mark.parametrize(
    "arguments",
    [("=", 1), (">", "5"), (">", np.nan), ("<", np.inf), ("in", []), ("in", [None]), ("is missing", 1)],
)
def test_malformed_conditions_are_refused(arguments):
    with pytest.raises(InputError):
        Condition("x", *arguments)


def test_size_and_text():
    first = Box("a", [Condition("x", ">", 0.1 + 0.2, or_missing=True), Condition("c", "in", ["q", "<p>"])])
    rules = Multibox([first, Box("b", [Condition("y", "is missing")], name="gaps")])
    assert rules.n_conditions == 5
    assert str(rules).splitlines() == [
        "Box 2 (gaps): b if y is missing",
        "Box 1: a if (x > 0.30000000000000004 or missing) and c in ('<p>', 'q')",
        "Otherwise: no answer",
    ]
    assert "<p>" not in rules._repr_html_()
    assert pickle.loads(pickle.dumps(rules)) == rules


@pytest.mark.parametrize("text", ["\U0001fa77", "\U000e0080", "\\U0001fa77", "é😀\n\xa0"])
def test_the_digest_spells_a_character_whether_or_not_python_knows_it(text):
    """U+1FA77 came with Python 3.12, and U+E0080 is in none yet."""
    rules = Multibox([Box(text, [Condition("x", "in", [text])])])
    spelt = f"'{text}'" if len(text) == 1 else repr(text)
    listed = f'"({spelt},)"' if len(text) == 1 else repr(str((text,)))
    meaning = f"[[({spelt}, [('x', 'in', {listed}, False)])], None, None]"
    assert rules.digest == sha256(meaning.encode()).hexdigest()[:16]
    released = repr([[(text, [("x", "in", str((text,)), False)])], None, None])
    assert rules.has_digest(sha256(released.encode()).hexdigest()[:16])
    assert not rules.has_digest(Multibox().digest)
