"""From SQL text to the one expression in it that is the rule, within limits."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, pairwise
from threading import RLock

from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token

from luckybox.errors import InputError
from luckybox.rules.sql.dialects import DIALECTS
from luckybox.rules.sql.operands import inexpressible
from luckybox.table.expressions import bare

MAX_CHARACTERS = 2_000_000
MAX_WORDS = 250_000
MAX_NESTING = 100

_WORD_OR_SIGN = re.compile(r"""['"`]?\w+['"`]?|\S""")
_FRAMES_A_LEVEL = 50
_STACK_LOCK = RLock()
_TOO_DEEP = f"The SQL nests more than {MAX_NESTING} levels deep, which is the limit; flatten it."
_OPENERS = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE}
_CLOSERS = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END}
_QUOTED = {TokenType.STRING, TokenType.IDENTIFIER, TokenType.HEREDOC_STRING}
_RULES = (exp.Case, exp.If, exp.Predicate, exp.Connector, exp.Not)


@contextmanager
def room_to_nest() -> Iterator[None]:
    """sqlglot descends some 30 calls for each bracket, so Python's usual limit would end at about 30."""
    with _STACK_LOCK:
        usual = sys.getrecursionlimit()
        sys.setrecursionlimit(usual + _FRAMES_A_LEVEL * MAX_NESTING)
        try:
            yield
        except RecursionError:
            raise InputError(_TOO_DEEP) from None
        finally:
            sys.setrecursionlimit(usual)


def uses_backticks(sql: str) -> bool:
    """Whether `sql` quotes a name as `name`, which DuckDB does not."""
    try:
        return "`" in sql and any(
            "`" in token.text for token in _tokens(sql, "duckdb") if token.token_type not in _QUOTED
        )
    except InputError:
        return True


def parse_rule(sql: str, dialect: str) -> exp.Expr:
    # After SELECT, a column called `comment` or `load` does not start a statement.
    sql = f"SELECT {sql}"
    select, *tokens = _tokens(sql, dialect)
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    kinds = [token.token_type for token in tokens]
    _check_outline(kinds)
    if DIALECTS[dialect].apostrophe != "''":
        _check_apostrophes(tokens)
    if kinds[0] in (TokenType.SELECT, TokenType.WITH):
        rule = _rule_in(_with_names_folded(_parse(tokens, sql, dialect), dialect))
    else:
        query = _parse([select, *tokens[kinds[0] == TokenType.WHERE :]], sql, dialect)
        rule = _whole_of(_with_names_folded(query, dialect), tokens)
    if TokenType.DOT in kinds:
        _check_one_table(rule)
    return rule


def _tokens(sql: str, dialect: str) -> list[Token]:
    if len(sql) > MAX_CHARACTERS:
        raise InputError(f"The SQL is over {MAX_CHARACTERS:,} characters, which is the limit; shorten it.")
    # Each costs sqlglot most of a kilobyte, so they are counted before it starts.
    if any(islice(_WORD_OR_SIGN.finditer(sql), MAX_WORDS, None)):
        raise InputError(f"The SQL has over {MAX_WORDS:,} words and signs, which is the limit; shorten it.")
    try:
        return Dialect.get_or_raise(dialect).tokenize(sql)
    except SqlglotError:
        raise InputError("Cannot read the SQL; close each quote and comment that it opens.") from None


def _check_outline(kinds: list[TokenType]) -> None:
    if not kinds or TokenType.SEMICOLON in kinds:
        fault = "has several statements" if kinds else "is empty"
        raise InputError(f"The SQL {fault}; give one CASE expression or condition.")
    depth = 0
    for kind in kinds:
        if kind in _OPENERS:
            depth += 1
        elif kind in _CLOSERS:
            depth -= 1
        if depth > MAX_NESTING:
            raise InputError(_TOO_DEEP)


def _check_apostrophes(tokens: list[Token]) -> None:
    for first, second in pairwise(tokens):
        if first.token_type == second.token_type == TokenType.STRING:
            raise InputError(
                f"Versions of this dialect differ on the two quotes after {first.text[-40:]!r}; "
                "write an apostrophe as \\', and join texts with ||."
            )


def _with_names_folded(query: exp.Expr, dialect: str) -> exp.Expr:
    """Names without quotes, as the dialect takes them. Where case means nothing, one spelling is kept."""
    names = list(query.find_all(exp.Identifier, bfs=False))
    spelling: dict[bytes, str] = {}
    for name in sorted(names, key=lambda name: not name.quoted):
        spelling.setdefault(name.name.encode(errors="replace").lower(), name.name)
    for name in names:
        if DIALECTS[dialect].case_sensitive_names:
            Dialect.get_or_raise(dialect).normalize_identifier(name)
        elif not name.quoted:
            name.set("this", spelling[name.name.encode(errors="replace").lower()])
    return query


def _parse(tokens: list[Token], sql: str, dialect: str) -> exp.Expr:
    # It backtracks over DATE(DATE(...)), building twice the nodes for each level, unless it is stopped.
    parser = Dialect.get_or_raise(dialect).parser(max_nodes=1000 + 5 * len(tokens))
    try:
        (statement,) = parser.parse(tokens, sql)
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise error.__cause__ from None
        place = "".join(
            f" at line {each['line']}, near {each['highlight'][:40]!r}" for each in error.errors[:1]
        )
        raise InputError(
            f"Cannot read the SQL{place}; correct it, or name its dialect if that is not {dialect}."
        ) from None
    assert statement is not None
    return statement


def _whole_of(query: exp.Expr, tokens: list[Token]) -> exp.Expr:
    """SELECT would take "x > 1,000" for two columns, and the k of "x > 5k" for a name."""
    is_named = len(tokens) > 1 and tokens[-2].token_type in (TokenType.ALIAS, TokenType.END)
    parts = list(query.iter_expressions())
    if len(parts) != 1 or (isinstance(parts[0], exp.Alias) and not is_named):
        raise InputError(
            f"The SQL goes on after its rule, up to {tokens[-1].text[:40]!r}; give one CASE expression or "
            "condition, and write numbers as 1000.5."
        )
    return bare(parts[0].unalias())


def _check_one_table(rule: exp.Expr) -> None:
    """A column is known by its name alone, so a.x and b.x would become one."""
    table_of: dict[str, str] = {}
    for column in rule.find_all(exp.Column):
        if column.table and table_of.setdefault(column.name, column.table) != column.table:
            raise inexpressible(column, f"{column.name!r} comes from two tables, so give each its own name")


def _rule_in(query: exp.Expr) -> exp.Expr:
    """The one CASE or condition that a query selects, or else the condition that it selects by."""
    if not isinstance(query, exp.Select):
        raise inexpressible(query, "give just the CASE or the condition")
    for part in query.iter_expressions():
        is_table = isinstance(part, exp.From) and isinstance(part.this, exp.Table)
        if not is_table and part.arg_key not in ("expressions", "where", "order", "limit"):
            raise inexpressible(part, "give just the CASE or the condition")
    rules: list[exp.Expr] = [
        node for each in query.expressions if isinstance(node := bare(each.unalias()), _RULES)
    ]
    if where := query.args.get("where"):
        rules.append(bare(where.this))
    if len(rules) != 1:
        raise InputError(
            f"The SELECT has {len(rules)} CASE expressions, conditions and WHERE clauses; give just one."
        )
    used = {column.name for column in rules[0].find_all(exp.Column)}
    for each in query.expressions:
        if each.alias in used and bare(each.this) is not rules[0]:
            raise inexpressible(each, "it tests a table's own columns, so compute this as a column first")
    table = query.find(exp.Table)
    for column in rules[0].find_all(exp.Column):
        if table and column.table == table.alias_or_name:  # so it is no field of a record
            for qualifier in ("table", "db", "catalog"):
                column.set(qualifier, None)
    return rules[0]
