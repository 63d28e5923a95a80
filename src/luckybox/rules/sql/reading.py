"""SQL as analysts write it, read as a list of boxes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from sqlglot import exp

from luckybox.errors import InputError
from luckybox.rules.box import Box
from luckybox.rules.multibox import Multibox
from luckybox.rules.sql.conditions import Predicates
from luckybox.rules.sql.dialects import DIALECTS, dialect_name
from luckybox.rules.sql.operands import inexpressible
from luckybox.rules.sql.parsing import parse_rule, room_to_nest, uses_backticks
from luckybox.rules.sql.unions import Union, all_of, check_size, complement
from luckybox.table import Level
from luckybox.table.derived import Derived
from luckybox.table.expressions import bare


def from_sql(sql: str, dialect: str = "duckdb") -> Multibox:
    """Read a `CASE`, a condition, or a `SELECT` of either. A condition answers True, and elsewhere False."""
    name = dialect_name(dialect)
    with room_to_nest():
        return _read_backticks(sql) if name == "duckdb" and uses_backticks(sql) else _read(sql, name)


def _read_backticks(sql: str) -> Multibox:
    """DuckDB has no `names`, so this is another dialect. Those that have them differ on backslashes."""
    readings, errors = set(), []
    for name in (name for name, dialect in DIALECTS.items() if dialect.quote == "`"):
        try:
            rules = _read(sql, name)
            if name == "sqlite" and any(f'"{column}"' in sql for column in rules.columns):
                continue  # beside `names`, "this" is text
            if "\\" not in sql or rules.to_sql(name) == sql.strip():
                return rules
            readings.add(rules)
        except InputError as error:
            errors.append(error)
    if len(readings) > 1:
        raise InputError("Dialects read the backslashes in this SQL differently; name its dialect.")
    if not readings:
        raise errors[0]
    return readings.pop()


def _read(sql: str, dialect: str) -> Multibox:
    node = parse_rule(sql, dialect)
    predicates = Predicates(dialect, node)
    if isinstance(node, exp.Case | exp.If):
        rules = _as_list(_branches(node, predicates))
    else:
        rules = Multibox([Box(True, term) for term in reversed(predicates.rows(node))], default=False)
    columns = predicates.columns
    derived = Derived(list(columns.formulas.values())).only({each.column for each in rules.conditions})
    return replace(rules, derived=derived, assumed=columns.assumptions)


def _branches(node: exp.Expr | None, predicates: Predicates) -> Iterator[tuple[Union, Level | None]]:
    """Rows with their answer, where the first match wins. The last branch holds every row."""
    node = bare(node or exp.Null())
    if not isinstance(node, exp.Case | exp.If):
        yield [()], _label(node, predicates)
        return
    is_case = isinstance(node, exp.Case)
    for when in node.args["ifs"] if is_case else [node]:
        rows = predicates.equal(node.this, when.this) if is_case and node.this else predicates.rows(when.this)
        for inner, answer in _branches(when.args["true"], predicates):
            yield rows if inner == [()] else all_of([rows, inner]), answer
    yield from _branches(node.args.get("default" if is_case else "false"), predicates)


def _label(node: exp.Expr, predicates: Predicates) -> Level | None:
    with suppress(InputError):
        if not isinstance(label := predicates.operands.constant(node), datetime):
            return label
    raise inexpressible(node, "a label is fixed 'text', a number or a boolean")


def _as_list(branches: Iterator[tuple[Union, Level | None]]) -> Multibox:
    """No box abstains, so the rows of a branch that answers NULL are cut out of the branches after it."""
    boxes: list[Box] = []
    unanswered: Union = []
    answerable: Union = [()]
    n_conditions = 0
    for rows, answer in branches:
        if answer is None:
            unanswered += rows
            check_size(len(unanswered), 0)
            continue
        answerable, unanswered = all_of([answerable, complement(unanswered)]), []
        terms = rows if answerable == [()] else all_of([rows, answerable])
        boxes += [Box(answer, term) for term in terms]
        n_conditions += sum(map(len, terms))
        check_size(len(boxes) - 1, n_conditions)  # the last may yet be the default
    has_default = answer is not None and answerable == [()]
    default = boxes.pop().label if has_default else None
    check_size(len(boxes), n_conditions)
    return Multibox(boxes[::-1], default)
