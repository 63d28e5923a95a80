"""The rows where a SQL predicate is true, or where it is false. Where it is NULL, it is neither."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta

from sqlglot import exp

from luckybox.rules.condition import Condition, Op
from luckybox.rules.sql.columns import Columns
from luckybox.rules.sql.dialects import has_offset, reads_as_date
from luckybox.rules.sql.operands import (
    Constant,
    Operands,
    Subject,
    inexpressible,
    moment,
    number,
)
from luckybox.rules.sql.unions import Union, all_of, any_of, complement
from luckybox.table import Level, position
from luckybox.table.expressions import bare

_EDGES: dict[type, Op] = {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_FLIPPED: dict[Op, Op] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_FAILING: dict[Op, Op] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_NAN_ALONE = "NaN and NULL are both missing, so test for the two together"


class Predicates:
    def __init__(self, dialect: str, rule: exp.Expr) -> None:
        self.columns = Columns(dialect, rule)
        self.operands = Operands(dialect, self.columns)
        self._nulls: dict[int, Union] = {}

    def rows(self, node: exp.Expr, truth: bool = True) -> Union:
        """The rows where `node` is `truth`."""
        node = bare(node)
        if self._nan_test(node):
            raise inexpressible(node, _NAN_ALONE)
        match node:
            case exp.Not():
                return self.rows(node.this, not truth)
            case exp.And() | exp.Or():
                return self._connective(node, truth)
            case exp.Boolean() | exp.Null():
                return [()] if node.to_py() is truth else []
            case exp.LT() | exp.LTE() | exp.GT() | exp.GTE():
                return self._compare(node.left, _EDGES[type(node)], node.right, truth)
            case exp.Between() if not node.args.get("symmetric"):
                ends: dict[Op, exp.Expr] = {">=": node.args["low"], "<=": node.args["high"]}
                sides = [self._compare(node.this, op, end, truth) for op, end in ends.items()]
                return all_of(sides) if truth else any_of(sides)
            case exp.EQ() | exp.NEQ():
                return self.equal(node.left, node.right, truth == isinstance(node, exp.EQ))
            case exp.In() if node.expressions:
                return self._among(node.this, node.expressions, truth)
            case exp.Is() | exp.NullSafeEQ() | exp.NullSafeNEQ():
                negated = isinstance(node, exp.NullSafeNEQ) or bool(node.args.get("negate"))
                same = self._same(node.left, node.right)
                return same if truth != negated else complement(same)
            case exp.Coalesce(expressions=[exp.Boolean() as fallback]):
                if fallback.this is truth:
                    return complement(self.rows(node.this, not truth))
                return self.rows(node.this, truth)
            case exp.Column():
                self.columns.assume("boolean", [node.name])
                return [(Condition(node.name, "in", [truth]),)]
        raise inexpressible(node, "it holds only <, <=, >, >=, =, <>, BETWEEN, IN and IS NULL")

    def equal(self, left: exp.Expr, right: exp.Expr, truth: bool = True) -> Union:
        match right:
            case exp.Any(this=array) if isinstance(right.parent, exp.EQ):
                return self._among(left, self.operands.items(array), truth)
            case exp.All(this=array) | exp.Anonymous(this="ALL" | "all", expressions=[array]):
                if isinstance(right.parent, exp.NEQ):
                    return self._among(left, self.operands.items(array), truth)
        if _has_column(left) and _has_column(right):
            return self._between_columns(exp.EQ, left, right, truth)
        if _has_column(right):
            left, right = right, left
        if _is_predicate(left) and isinstance(right, exp.Boolean):
            return self.rows(left, right.this is truth)
        if isinstance(left, exp.Literal) and isinstance(right, exp.Literal) and left.is_int and right.is_int:
            return [()] if (left.to_py() == right.to_py()) is truth else []  # the 1 = 1 of generated SQL
        return self._among(left, [right], truth)

    def _connective(self, node: exp.Expr, truth: bool) -> Union:
        """Our exports guard against NaN beside a test on the same column. Here it is just a missing value."""
        is_and, parts, guards = isinstance(node, exp.And), [], []
        for operand in _operands(node):
            guard = self._nan_test(operand)
            if guard and guard[1] != is_and:
                guards.append((guard[0], operand))
            else:
                parts.append(self.rows(operand, truth))
        every = is_and == truth
        alone = [part[0][0] for part in parts if len(part) == 1 and len(part[0]) == 1] if guards else []
        settled = {each.column for each in alone if each.passes_missing != every}
        for column, operand in guards:
            if column not in settled:
                raise inexpressible(operand, _NAN_ALONE)
        return all_of(parts) if every else any_of(parts)

    def _nan_test(self, node: exp.Expr) -> tuple[str, bool] | None:
        """The column that `node` tests for NaN, and whether it is true on NaN."""
        negated = isinstance(node, exp.Not)
        match self.operands.idiom(bare(node.this) if negated else node):
            case ("is_nan" | "any_is_nan" | "is_not_nan" as role, exp.Column() as column):
                return column.name, (role == "is_not_nan") == negated
        return None

    def _same(self, left: exp.Expr, right: exp.Expr) -> Union:
        """IS and IS NOT DISTINCT FROM, which are never NULL."""
        if _has_column(left) and _has_column(right):
            raise inexpressible(right.parent or right, "compare them with =, and test each for NULL")
        if _has_column(right):
            left, right = right, left
        if (
            isinstance(right, exp.Boolean)
            and isinstance(right.parent, exp.Is)
            and isinstance(bare(left), exp.Column)
        ):
            return self.rows(left, right.this)
        if not isinstance(right, exp.Null):
            return self.equal(left, right)
        if _is_predicate(left):
            if id(left) not in self._nulls:  # it is read twice, which nesting would make exponential
                self._nulls[id(left)] = complement(any_of([self.rows(left), self.rows(left, False)]))
            return self._nulls[id(left)]
        subject = self.operands.subject(left)
        return [(Condition(subject.column, "is missing"),)] if subject.if_missing is None else []

    def _compare(self, left: exp.Expr, op: Op, right: exp.Expr, truth: bool) -> Union:
        if _has_column(left) and _has_column(right):
            comparison = next(kind for kind, sign in _EDGES.items() if sign == op)
            return self._between_columns(comparison, left, right, truth)
        if _has_column(right):
            left, right, op = right, left, _FLIPPED[op]
        value: Constant
        if isinstance(bare(left), exp.Sub) and (days := _days_in(right)) is not None:
            subject, value = Subject(self.columns.formula(left, of_dates=True), wrapped=True), days
        else:
            subject, value = self.operands.subject(left), self.operands.constant(right)
        if value is None:
            return []
        self._note(subject, op, right, value)
        return [(_edge(subject, op if truth else _FAILING[op], value, right),)]

    def _between_columns(self, comparison: type, left: exp.Expr, right: exp.Expr, truth: bool) -> Union:
        node = comparison(this=left.copy(), expression=right.copy())
        sides = [
            side.this.quoted for side in (left, right) if isinstance(side, exp.Column) and side.this.args
        ]
        if comparison is exp.EQ and sorted(sides) == [False, True] and self.columns.may_be_text(right):
            raise inexpressible(node, "quote text as 'text', or put both columns' names in quotes")
        return [(Condition(self.columns.formula(node), "in", [truth]),)]

    def _note(self, subject: Subject, op: Op, node: exp.Expr, value: Constant) -> None:
        """An engine reads a constant as whatever the other side holds."""
        is_untyped = bare(node).is_string
        is_timed = is_untyped and reads_as_date(str(value)) and moment(value, node).time() != time()
        if is_untyped and ((subject.dated and has_offset(value)) or (subject.by_day and is_timed)):
            raise inexpressible(
                node, "engines may ignore its end, so write TIMESTAMP or TIMESTAMPTZ before it"
            )
        if subject.wrapped and op not in ("in", "not in") and isinstance(value, str) and not subject.dated:
            raise inexpressible(node, "this is compared as text, so write a number without quotes")
        texts = {isinstance(each, str) for each in (value, subject.if_missing) if isinstance(each, Level)}
        if len(texts) > 1:
            raise inexpressible(node, "write it and COALESCE's value both with quotes, or both without")
        if not subject.wrapped:
            self.columns.note_test(subject.column, op, value, bare(node))

    def _among(self, left: exp.Expr, items: list[exp.Expr], truth: bool) -> Union:
        subject = self.operands.subject(left)
        constants = [self.operands.constant(item) for item in items]
        values = [value for value in constants if value is not None]
        if not values or (not truth and len(values) < len(constants)):
            return []
        for item, value in zip(items, constants, strict=True):
            self._note(subject, "in", item, value)
        spelt_as_dates = all(item.is_string and reads_as_date(item.name) for item in items)
        if spelt_as_dates or subject.dated or any(isinstance(value, datetime) for value in values):
            moments = sorted({moment(value, items[0]) for value in values}, key=position)
            return _at_moments(subject, moments, truth, left)
        or_missing = subject.if_missing is not None and (subject.if_missing in values) == truth
        return [(Condition(subject.column, "in" if truth else "not in", values, or_missing),)]


def _at_moments(subject: Subject, moments: list[datetime], truth: bool, node: exp.Expr) -> Union:
    """No set holds dates, so these are spans: one at each moment, or else those around them."""
    if truth:
        return [(_edge(subject, ">=", at, node), _edge(subject, "<=", at, node)) for at in moments]
    after: Union = [(), *((_edge(subject, ">", at, node),) for at in moments)]
    before: Union = [*((_edge(subject, "<", at, node),) for at in moments), ()]
    return [start + end for start, end in zip(after, before, strict=True)]


def _edge(subject: Subject, op: Op, value: Constant, node: exp.Expr) -> Condition:
    edge = _as_edge(value, subject.dated, node)
    if subject.by_day and isinstance(edge, datetime):
        start = datetime.combine(edge.date(), time(), edge.tzinfo)
        stays = edge == start and op in ("<", ">=")
        if not stays and edge.date() == datetime.max.date():
            raise inexpressible(node, "no day follows it, so leave this edge out")
        edge, op = start if stays else start + timedelta(days=1), "<" if op[0] == "<" else ">="
    if subject.if_missing is None:
        return Condition(subject.column, op, edge)
    gap = position(_as_edge(subject.if_missing, isinstance(edge, datetime), node)) - position(edge)
    return Condition(subject.column, op, edge, or_missing=("<" if gap < 0 else ">" if gap else "=") in op)


def _as_edge(value: Constant, dated: bool, node: exp.Expr) -> float | datetime:
    is_date = dated or isinstance(value, datetime) or reads_as_date(str(value))
    return moment(value, node) if is_date else float(number(str(value), node))


def _operands(node: exp.Expr) -> Iterator[exp.Expr]:
    """The operands of a chain of ANDs or of ORs. A chain may be far longer than Python's stack is deep."""
    pending = [node]
    while pending:
        each = pending.pop()
        if type(each) is type(node):
            pending += [each.expression, each.this]
        else:
            yield bare(each)


def _days_in(node: exp.Expr) -> float | None:
    """How long an INTERVAL is, unless it is in months or years."""
    node = bare(node)
    if isinstance(node, exp.Interval):
        text = f"{node.this.name} {node.text('unit')}"
    elif isinstance(node, exp.Cast) and node.to.is_type("interval"):
        text = node.this.name
    else:
        return None
    found = re.fullmatch(r"(-?\d{1,9}) (week|day|hour|minute|second)s?", text.strip().lower())
    return found and int(found[1]) * timedelta(**{f"{found[2]}s": 1}).total_seconds() / 86_400


def _has_column(node: exp.Expr) -> bool:
    return not isinstance(node, exp.Literal) and node.find(exp.Column) is not None


def _is_predicate(node: exp.Expr) -> bool:
    return isinstance(bare(node), exp.Predicate | exp.Connector | exp.Not | exp.Boolean)
