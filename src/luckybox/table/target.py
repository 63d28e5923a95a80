"""Where labels come from: a column, an expression on columns, or a model's mistakes."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from luckybox.errors import InputError, unknown
from luckybox.table.amounts import as_amounts
from luckybox.table.columns import Categories, Numbers, Table
from luckybox.table.database import as_relation, connect, first_line
from luckybox.table.frames import as_column, as_labels
from luckybox.table.screening import folded, listing

if TYPE_CHECKING:
    from sqlglot import exp

_OPERATOR = re.compile(r"[<>=]|\b(?:is|in|between|like|not|case)\b\W", re.IGNORECASE)
_ARITHMETIC = re.compile(r"[-+*/%(]")
# Only these parts of SQL are let through, so that a target can compute on its row and do nothing else.
_ALLOWED = re.compile(
    "column|identifier|literal|boolean|null|paren|neg|add|sub|mul|div|intdiv|mod|abs|round|floor|ceil|ln|"
    "eq|neq|lt|lte|gt|gte|nullsafeeq|nullsafeneq|is|in|between|like|ilike|and|or|not|case|if|coalesce|"
    "lower|upper|greatest|least|cast|datatype|interval|var"
)


def looks_like_expression(text: str) -> bool:
    return _OPERATOR.search(text) is not None


def is_expression(text: str) -> bool:
    """Whether `text` could be a target with no column of that name."""
    try:
        return looks_like_expression(text) and _parse(text) is not None
    except InputError:
        return False


def _is_arithmetic(text: str, names: Collection[str]) -> bool:
    """A name may hold a hyphen or a bracket too, so a column must be among its parts."""
    if not _ARITHMETIC.search(text):
        return False
    from sqlglot import exp

    try:
        used = {folded(column.name) for column in _parse(text).find_all(exp.Column)}
    except InputError:
        return False
    return not used.isdisjoint(map(folded, names))


def find_column(name: str, names: Collection[str]) -> str:
    """The column called `name`, or else the only one that is, letter case aside."""
    if name in names:
        return name
    alike = [each for each in names if folded(each) == folded(name)]
    if len(alike) > 1:
        raise InputError(f"{name!r} could be any of the columns {listing(alike)}; spell it exactly.")
    if not alike:
        raise unknown("column", name, names)
    return alike[0]


def target_columns(target: str, names: Collection[str]) -> tuple[str, ...]:
    """The columns that a target is made of, whether or not they are still among `names`."""
    from sqlglot import exp

    is_computed = is_expression(target) or _is_arithmetic(target, names)
    is_column = folded(target) in map(folded, names) or not is_computed
    used = [target] if is_column else [column.name for column in _parse(target).find_all(exp.Column)]
    spelt = {folded(name): name for name in names}
    return tuple(dict.fromkeys(name if name in names else spelt.get(folded(name), name) for name in used))


@dataclass(frozen=True)
class Target:
    name: str
    columns: tuple[str, ...]
    """The columns that it is made of. They are no features, since they would give it away."""
    expression: "exp.Expr | None" = None

    @staticmethod
    def parse(text: str, names: Collection[str]) -> "Target":
        """A column among `names`, or a SQL expression on them such as `loss > 1000` or `loss_b - loss_a`."""
        if folded(text) in map(folded, names) or not (
            looks_like_expression(text) or _is_arithmetic(text, names)
        ):
            name = find_column(text, names)
            return Target(name, (name,))
        from sqlglot import exp

        expression = _parse(text)
        for column in expression.find_all(exp.Column):
            column.set("this", exp.to_identifier(find_column(column.name, names)))
        used = tuple(dict.fromkeys(column.name for column in expression.find_all(exp.Column)))
        if not used:
            raise InputError(f"The target {text!r} names no column; write one such as: loss > 1000")
        return Target(text, used, expression)

    def sql(self, columns: Mapping[str, str]) -> str:
        """The target as DuckDB computes it, given the SQL for each of its columns."""
        if self.expression is None:
            return columns[self.name]
        from sqlglot import exp

        # An infinite amount has no mean, so x / 0 and ln(0) are missing. A comparison can take an infinity.
        guarded = self.expression.copy()
        for division in list(guarded.find_all(exp.Div)):
            if not division.find_ancestor(exp.Predicate):
                division.set("expression", exp.Nullif(this=division.expression, expression=exp.convert(0)))
        for logarithm in list(guarded.find_all(exp.Ln)):
            positive = exp.Greatest(this=logarithm.this, expressions=[exp.convert(0)], ignore_nulls=True)
            logarithm.set("this", exp.Nullif(this=positive, expression=exp.convert(0)))
        return guarded.transform(
            lambda node: exp.var(columns[node.name]) if isinstance(node, exp.Column) else node
        ).sql("duckdb", comments=False)

    def labels(self, table: Table) -> Categories:
        """Evaluate the expression on the rows of `table`."""
        return as_labels(self._values(table), self.name)

    def amounts(self, table: Table) -> Numbers:
        """The target as a number in each row of `table`."""
        return as_amounts(
            table[self.name] if self.expression is None else as_column(self._values(table), self.name)
        )

    def _values(self, table: Table) -> Any:
        import duckdb

        label = self.sql({name: f"c{place}" for place, name in enumerate(self.columns)})
        with connect() as database:
            rows = as_relation(database, table.select(self.columns))
            try:
                return database.sql(f"SELECT {label} AS label FROM {rows}").fetchnumpy()["label"]
            except duckdb.Error as error:
                raise self.failure(error) from None

    def failure(self, error: Exception) -> InputError:
        cause = re.sub(r"\bc\d+\b", "a column", first_line(error))
        return InputError(f"The target {self.name!r} does not suit its columns ({cause}); check their kinds.")


def mistakes(truth: Any, predicted: Any, tolerance: float | None = None) -> np.ndarray:
    """Labels for finding where a model fails: "wrong" or "right" for each row, None with no truth.

    Parameters
    ----------
    truth, predicted : array-like
        Each row's true value, and the model's.
    tolerance : float, optional
        For numbers: a prediction is wrong when it is further off than this.

    Examples
    --------
    >>> mistakes(["cat", "dog"], ["cat", "cat"]).tolist()
    ['right', 'wrong']
    """
    true, told = as_labels(truth, "truth"), as_labels(predicted, "predictions")
    if len(true) != len(told):
        raise InputError(
            f"There are {len(true):,} true values but {len(told):,} predictions; they must match."
        )
    if tolerance is not None:
        if any(isinstance(level, str) for level in true.levels[-1:] + told.levels[-1:]):
            raise InputError("A tolerance is for numbers; leave it out to compare labels.")
        exact, guess = (np.array([*each.levels, np.nan])[each.codes] for each in (true, told))
        right = np.abs(exact - guess) <= tolerance
    else:
        as_true = np.array([*(true.code_of.get(level, -2) for level in told.levels), -2])
        fractions = (isinstance(each, float) and not each.is_integer() for each in told.levels)
        if (as_true < 0).all() or any(
            is_fraction and code < 0 for is_fraction, code in zip(fractions, as_true, strict=False)
        ):
            raise InputError(
                f"The predictions ({listing(told.levels, 3)}) are not among the true labels "
                f"({listing(true.levels, 3)}); give predicted labels, or a tolerance for numbers."
            )
        right = as_true[told.codes] == true.codes
    return np.array(["wrong", "right", None], dtype=object)[np.where(true.missing(), 2, right)]


def _parse(text: str) -> "exp.Expr":
    import sqlglot

    cure = """write a comparison such as loss > 1000, with "double quotes" around a name that has spaces"""
    try:
        (expression,) = sqlglot.Dialect.get_or_raise("duckdb").parse_into(sqlglot.exp.Condition, text)
        assert expression is not None
    except (sqlglot.errors.SqlglotError, ValueError, RecursionError):
        raise InputError(f"The target {text!r} is neither a column nor an expression; {cure}.") from None
    for node in expression.walk():
        if not _ALLOWED.fullmatch(node.key) or node.args.get("table") or node.args.get("field"):
            raise InputError(f"A target cannot use {node.sql('duckdb')[:60]!r}; {cure}.")
    return expression
