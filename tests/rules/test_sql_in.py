from datetime import UTC, date, datetime
from itertools import product

import duckdb
import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from luckybox.errors import InputError
from luckybox.rules import Box, Condition, Multibox
from luckybox.rules.sql.dialects import DIALECTS
from luckybox.rules.sql.parsing import MAX_CHARACTERS, MAX_NESTING, MAX_WORDS
from luckybox.rules.sql.reading import from_sql
from luckybox.rules.sql.unions import MAX_BOXES
from tests.awkward import awkward_rules, conditions_on, lists_of

DAYS = [datetime(2024, 1, 1), datetime(2024, 1, 1, 12), datetime(2024, 1, 2), None]
GRID = pa.Table.from_pylist(
    [
        dict(zip("xcfd", row, strict=True))
        for row in product([0.0, 1.0, 1.5, 2.0, None], ["a", "b", "c", None], [True, False, None], DAYS)
    ]
)
ATOMS = [
    *["x > 1", "x <= 1", "1 < x", "2 >= t.x", "x = 1", "x <> 1.5", "x != -1", "x >= '1.5'", "x < 3 * 0.5"],
    *["x BETWEEN 1 AND 1.5", "x NOT BETWEEN 1 AND 1.5", "x BETWEEN NULL AND 1", "x > NULL", "x = NULL"],
    *["x IS NULL", "x IS NOT NULL", "c IS NULL", "c NOTNULL", "x::DOUBLE > 1", "x IN (0, 2)"],
    *["c = 'a'", "'b' = c", "c <> 'a'", "c IN ('a', 'b')", "c NOT IN ('b', 'c')", "c IN ('a', NULL)"],
    *["c NOT IN ('a', NULL)", "c IS DISTINCT FROM 'a'", "x IS NOT DISTINCT FROM NULL"],
    *["COALESCE(x, 0) < 1", "COALESCE(x, 1) > 1", "IFNULL(x, 1) >= 1", "COALESCE(c, 'a') = 'a'"],
    *["COALESCE(c, 'z') <> 'a'", "COALESCE(x, 0) IS NULL", "f", "f = FALSE", "f IS TRUE", "f IS NOT FALSE"],
    *["d > '2024-01-01'", "d <= DATE '2024-01-01'", "d < TIMESTAMP '2024-01-01 12:00:00'"],
    *["d = DATE '2024-01-01'", "d <> '2024-01-02'::DATE", "d::DATE = '2024-01-01'", "DATE(d) > '2024-01-01'"],
    *["d::DATE >= TIMESTAMP '2024-01-01 06:00:00'", "CAST(d AS DATE) BETWEEN '2023-01-01' AND '2024-01-01'"],
    *["d::DATE NOT IN ('2024-01-01', '2024-01-03')", "d::TIMESTAMP > '2024-01-01'", "TRUE", "FALSE", "1 = 1"],
]
ATOMS += ["d = '2024-01-01'", "d NOT IN ('2024-01-02', '2024-01-01 12:00')", "x > 0.1 * 3 + 1.2"]
UNARY = ["NOT ({})", "({}) IS NOT TRUE", "({}) IS FALSE", "({}) IS NULL", "({}) = FALSE"]
UNARY += ["COALESCE({}, TRUE)", "COALESCE({}, FALSE)"]
BINARY = ["{} AND {}", "{} OR {}", "({}) AND ({})", "NOT ({} OR {})"]


def filled(templates, *parts):
    return st.builds(str.format, st.sampled_from(templates), *parts)


predicates = st.recursive(
    st.sampled_from(ATOMS), lambda inner: filled(UNARY, inner) | filled(BINARY, inner, inner), max_leaves=4
)
cases = st.recursive(
    st.sampled_from(["'p'", "'q'", "'r'", "NULL"]),
    lambda answer: filled(
        [
            "CASE WHEN {0} THEN {2} WHEN {1} THEN {3} ELSE {4} END",
            "CASE WHEN {0} THEN {2} WHEN {1} THEN {3} END",
            "CASE c WHEN 'a' THEN {2} WHEN NULL THEN {3} ELSE {4} END",
            "IF({0}, {2}, {3})",
        ],
        *[st.sampled_from(ATOMS)] * 2,
        *[answer] * 3,
    ),
    max_leaves=6,
).filter(lambda text: " " in text)


@pytest.fixture(scope="module")
def duck():
    with duckdb.connect() as connection:
        connection.from_arrow(GRID).create("t")
        yield lambda expression: [
            row[0] for row in connection.execute(f"SELECT {expression} FROM t").fetchall()
        ]


@pytest.mark.parametrize("atom", ATOMS)
def test_each_predicate_means_what_it_does_in_duckdb(duck, atom):
    for predicate in (atom, *(template.format(atom) for template in UNARY)):
        assert from_sql(predicate).classify(GRID).tolist() == duck(f"({predicate}) IS TRUE"), predicate


@settings(max_examples=300)
@given(predicates)
def test_compound_predicates_mean_what_they_do_in_duckdb(duck, predicate):
    assert from_sql(predicate).classify(GRID).tolist() == duck(f"({predicate}) IS TRUE")


@settings(max_examples=200)
@given(cases)
def test_nested_and_abstaining_cases_mean_what_they_do_in_duckdb(duck, case):
    assert from_sql(case).classify(GRID).tolist() == duck(case)


def assert_round_trips(rules, dialect):
    try:
        sql = rules.to_sql(dialect)
    except InputError as error:
        assume("BigQuery allows no column" not in str(error))
        raise
    # It takes a quoted name to show the default reader which dialect this is.
    for read_as in {dialect, "duckdb"} if rules.columns else [dialect]:
        read = from_sql(sql, read_as)
        assert (read, read.digest) == (rules, rules.digest), sql


@pytest.mark.parametrize("dialect", DIALECTS)
@settings(max_examples=60)
@given(rules=awkward_rules)
def test_awkward_lists_round_trip(dialect, rules):
    assert_round_trips(rules, dialect)


_numbers = st.floats(allow_nan=False, allow_infinity=False)
_moments = st.datetimes(timezones=st.sampled_from([None, UTC]))
_levels = st.text() | st.booleans() | st.integers(1 - 2**53, 2**53 - 1) | _numbers
_conditions = st.one_of(conditions_on(name, _numbers | _moments, _levels) for name in ["x", "y z", "NULL"])


@pytest.mark.parametrize("dialect", DIALECTS)
@settings(max_examples=60)
@given(rules=lists_of(_conditions))
def test_lists_of_any_values_round_trip(dialect, rules):
    assert_round_trips(rules, dialect)


FRAUD = Multibox([Box("fraud", [Condition("amount", ">", 900), Condition("country", "in", ["NG"])])], "ok")


@pytest.mark.parametrize(
    "sql",
    [
        "CASE WHEN amount > 900 AND country IN ('NG') THEN 'fraud' ELSE 'ok' END",
        "-- why\ncase when (900 < amount) /* ` */ and 'NG' = country then 'fraud' else 'ok' end; -- done",
        "CASE WHEN NOT (amount <= 900 OR country <> 'NG') THEN 'fraud' ELSE 'ok' END AS verdict",
        "SELECT id, CASE WHEN t.amount > 9e2 AND country = 'NG' THEN 'fraud' ELSE 'ok' END AS x FROM t;",
        """CASE WHEN `amount` > 900 AND country = "NG" THEN "fraud" ELSE "ok" END""",
        "IF(amount > 900 AND country = 'NG', 'fraud', 'ok')",
    ],
)
def test_one_rule_in_many_spellings_is_one_box(sql):
    assert from_sql(sql) == FRAUD
    assert from_sql(sql).n_conditions == 2


def test_the_first_branch_is_the_last_placed():
    rules = from_sql("CASE c WHEN 'a' THEN 1 WHEN 'b' THEN -2 END")
    assert rules == Multibox([Box(-2, [Condition("c", "in", ["b"])]), Box(1, [Condition("c", "in", ["a"])])])


@pytest.mark.parametrize(
    ("sql", "conditions"),
    [
        ("x IS NULL OR x > 5", [("x", ">", 5, True)]),
        ("(x <= 5) IS NOT TRUE", [("x", ">", 5, True)]),
        ("comment = 'a' AND load > 1", [("comment", "in", ["a"]), ("load", ">", 1)]),
        ("NOT (x <= 5)", [("x", ">", 5)]),
        ("c = 'a' OR c IS NULL OR c IN ('b', 'c')", [("c", "in", ["a", "b", "c"], True)]),
        ("(c = 'a' OR c = 'b') AND (x < 0 OR x IS NULL)", [("c", "in", ["a", "b"]), ("x", "<", 0, True)]),
        ("WHERE x BETWEEN -1 AND 2.5", [("x", ">=", -1), ("x", "<=", 2.5)]),
        ("SELECT * FROM t WHERE 1 = 1 AND flag", [("flag", "in", [True])]),
        ("d::DATE <= '2024-01-31'", [("d", "<", date(2024, 2, 1))]),
        ("d > '2024-01-31 01:00:00+01:00'", [("d", ">", datetime(2024, 1, 31, tzinfo=UTC))]),
    ],
)
def test_a_bare_condition_is_one_box_where_it_can_be(sql, conditions):
    assert from_sql(sql) == Multibox([Box(True, [Condition(*each) for each in conditions])], default=False)


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("a <> a", "NaN and NULL"),
        ("a IS DISTINCT FROM b", "a IS DISTINCT FROM b"),
        ('country = "NG"', "quote text as 'text'"),
        ("a % 2 > 0", "a % 2"),
        ("ROUND(a) > 2", "ROUND(a)"),
        ("a::INT > 2", "CAST(a AS INT)"),
        ("a > 0.1::FLOAT", "CAST(0.1"),
        ("name LIKE 'a%'", "LIKE 'a%'"),
        ("name > 'm'", "'m'"),
        ("a > 1e999", "finite"),
        ("isnan(a)", "NaN and NULL"),
        ("b > 1 AND NOT isnan(a)", "NaN and NULL"),
        ("a IN (SELECT 1)", "SELECT 1"),
        ("d > CURRENT_DATE", "CURRENT_DATE"),
        ("d > DATE '2024-01-01' + INTERVAL 1 DAY", "INTERVAL"),
        ("d > '2024-13-01'", "2024-13-01"),
        ("d > '01/02/2024'", "01/02/2024"),
        ("epoch_us(d) > 5", "date"),
        ("CASE WHEN a > 1 THEN b END", "a label"),
        ("CASE WHEN a > 1 THEN 1 END + 1", "END + 1"),
        ("SELECT CASE WHEN a > 1 THEN 1 END FROM t WHERE b > 0", "WHERE"),
        ("SELECT CASE WHEN a > 1 THEN 1 END FROM (SELECT b AS a FROM t)", "SELECT b AS a"),
        ("SELECT a > 1 FROM t JOIN u USING (id)", "JOIN"),
        ("SELECT a * 2 AS b, b > 1 FROM t", "a * 2 AS b"),
        ("DROP TABLE t", "Cannot read"),
        ("SHOW me the money", "Cannot read"),
        ("a > 1,000", "'000'"),
        ("a > 5k", "'k'"),
        ("t.a > 5 AND u.a < 9", "two tables"),
        ("a > 1 FROM t", "'t'"),
        ("SELECT a > 1 FROM t UNION SELECT 1", "UNION"),
        ("a > 1; b > 2", "several statements"),
        ("-- nothing", "is empty"),
        ("", "is empty"),
        ("CASE\nWHEN a > THEN 1 END", "line 2"),
        ("c = 'open", "quote"),
        (r"`c` = 'a\\b'", "name its dialect"),
    ],
)
def test_what_cannot_be_expressed_is_named_in_one_line(sql, named, caplog):
    with pytest.raises(InputError) as error:
        from_sql(sql)
    assert named in str(error.value)
    assert "\n" not in str(error.value)
    assert not caplog.records


_WORDS = st.text("(),.;[]-*<>=", min_size=1, max_size=2) | st.from_regex(
    r"CASE|WHEN|THEN|ELSE|END|AND|OR|NOT|IN|IS|NULL|TRUE|BETWEEN|AS|SELECT|FROM|WHERE|INTERVAL|DATE|::DOUBLE"
    r"|x|`y`|1|2\.5|'a'|'2024-01-01'|\|\||(CAST|COALESCE|chr|epoch_us|IF|datetime|DATE)\((x|1|'a')?\)?",
    fullmatch=True,
)


@settings(max_examples=400)
@given(
    st.sampled_from(ATOMS + BINARY),
    st.lists(_WORDS, max_size=6),
    st.integers(0, 4),
    st.sampled_from(list(DIALECTS)),
)
def test_garbled_sql_is_read_or_refused_and_never_crashes(start, words, place, dialect):
    parts = start.split()
    try:
        outcome = from_sql(" ".join([*parts[:place], *words, *parts[place:]]), dialect)
    except InputError as error:
        outcome = str(error)
    assert isinstance(outcome, Multibox) or "\n" not in outcome


def test_multiplying_out_leaves_no_impossible_box():
    assert len(from_sql("x NOT BETWEEN 1 AND 2 AND x NOT BETWEEN 3 AND 4").boxes) == 3
    holidays = ", ".join(f"'2024-01-{day:02}'" for day in range(1, 31))
    assert from_sql(f"d NOT IN ({holidays})").n_conditions == 60


def test_long_chains_and_lists_are_read():
    assert from_sql(" OR ".join(f"c = {at}" for at in range(3000))).n_conditions == 3000
    assert from_sql(" AND ".join(f"x{at} > 0" for at in range(3000))).n_conditions == 3000
    rules = Multibox([Box(at, [Condition("x", ">", at)]) for at in range(3000)])
    assert from_sql(rules.to_sql()) == rules


def test_nesting_that_makes_the_parser_backtrack_is_cut_short():
    with pytest.raises(InputError):
        from_sql("DATE(" * 60 + "d" + ")" * 60 + " > '2024-01-01'")


def test_nesting_up_to_the_limit_is_read():
    assert from_sql("NOT (" * MAX_NESTING + "x > 1" + ")" * MAX_NESTING).n_conditions == 1
    assert from_sql("(" * MAX_NESTING + "x > 1" + ") IS NULL" * MAX_NESTING) == Multibox([], False)
    chain = "".join(f"CASE WHEN x < {at} THEN {at} ELSE " for at in range(MAX_NESTING))
    assert len(from_sql(chain + "-1" + " END" * MAX_NESTING).boxes) == MAX_NESTING


@pytest.mark.parametrize(
    "sql",
    [
        pytest.param("(" * (MAX_NESTING + 1) + "x > 1" + ")" * (MAX_NESTING + 1), id="brackets"),
        pytest.param("NOT " * 20_000 + "x", id="negations"),
        pytest.param("x > " + " + ".join("1" * 20_000), id="arithmetic"),
        pytest.param("x > 1" + " " * MAX_CHARACTERS, id="size"),
        pytest.param(f"x IN ({'1,' * (MAX_WORDS // 2)} 1)", id="words"),
        pytest.param(" AND ".join(f"(a{at} > 0 OR b{at} > 0)" for at in range(200)), id="blow-up"),
        pytest.param(f"CASE {'WHEN x THEN 1 ' * (MAX_BOXES + 1)} END", id="boxes"),
    ],
)
def test_past_a_limit_it_says_so(sql):
    with pytest.raises(InputError, match="which is the limit"):
        from_sql(sql)
