"""A list as a Polars or pandas expression that picks the same rows as `Multibox.classify`."""

import math
import operator
import re
from datetime import datetime
from functools import reduce
from typing import TYPE_CHECKING, Any

from luckybox.errors import InputError
from luckybox.rules.condition import Condition
from luckybox.rules.multibox import Multibox
from luckybox.rules.portable import Exporter
from luckybox.rules.python.codegen import Code
from luckybox.table.arithmetic import compute
from luckybox.table.columns import Kind
from luckybox.table.formula import Formula
from luckybox.table.markers import Markers

if TYPE_CHECKING:
    import polars

_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LONGEST_CHAIN = 32  # each when().then() nests one level deeper, and thousands overflow the stack
_CLOCK = re.compile(r"\d\d:\d\d:\d\d(\.\d{6})?").fullmatch
_METHODS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "=": "eq", "<>": "ne"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_MAY_NOT_BE_TEXT = re.compile(r"[-(\d]|(True|False|None|nan|inf)$").match
_PD, _DF = Code("pd"), Code("df")
_AS_LEVEL = Code("lambda cell: cell if pd.api.types.is_number(cell) else str(cell)")


def to_polars(rules: Multibox) -> "polars.Expr":
    """An expression named `prediction`, null where the list abstains."""
    try:
        import polars
    except ImportError:
        raise InputError("Polars is not installed; run `pip install polars`.") from None
    return _polars(rules, polars)


def polars_source(rules: Multibox) -> str:
    """`to_polars` as source text, which needs `pl`."""
    expression = _polars(rules, Code("pl"))
    return f"# With `import polars as pl`, give this to df.with_columns().\n(\n    {expression}\n)"


def pandas_source(rules: Multibox) -> str:
    """Source text for a Series of labels, None where the list abstains. It needs `pd` and `df`."""
    writer, pd, df = _Pandas(rules), _PD, _DF
    cases = [(writer.box(box), box.label) for box in reversed(rules.boxes)]
    start = pd.Series(
        Code(f"[{rules.default!r}] * len(df)"), index=df.index, dtype="object", name="prediction"
    )
    labels = start.case_when(cases) if cases else start
    return f"# With `import pandas as pd`, this labels the rows of df.\n{labels}"


class _Frame(Exporter[Any]):
    def __init__(self, rules: Multibox, always: Any) -> None:
        super().__init__(rules)
        self._always = always

    def all_of(self, tests: list[Any]) -> Any:
        return reduce(operator.and_, tests or [self._always])

    def any_of(self, tests: list[Any]) -> Any:
        return reduce(operator.or_, tests)


class _Pandas(_Frame):
    def __init__(self, rules: Multibox) -> None:
        super().__init__(rules, _PD.Series(True, index=_DF.index))

    def plain(self, condition: Condition, capped: bool = False) -> Code:
        formula = self.formulas.get(condition.column)
        value = compute(formula.tree, _InPandas(formula)) if formula else _pandas_column(condition.column)
        return _pandas_test(value, condition, self.kinds.get(condition.column))

    def marked(self, column: str, numbers: list[float], texts: list[str], truth: bool) -> Code:
        cells = _pandas_column(column).astype("object").astype("str")
        tests = [cells.isin(texts)] if texts else []
        if finite := list(filter(math.isfinite, numbers)):
            tests.append(_PD.to_numeric(cells, errors="coerce").isin(finite))
        found = self.any_of(tests or [~self._always])
        return found if truth else ~found


class _Polars(_Frame):
    def __init__(self, rules: Multibox, pl: Any) -> None:
        super().__init__(rules, pl.lit(True))
        self._pl = pl

    def plain(self, condition: Condition, capped: bool = False) -> Any:
        pl, formula = self._pl, self.formulas.get(condition.column)
        value = (
            compute(formula.tree, _InPolars(formula, pl)) if formula else _polars_column(condition.column, pl)
        )
        return _polars_test(value, condition, self.kinds.get(condition.column), capped, pl)

    def marked(self, column: str, numbers: list[float], texts: list[str], truth: bool) -> Any:
        cells = _polars_column(column, self._pl).cast(self._pl.String)
        # Polars prints a moment with all its decimals.
        timed = Markers(tuple(texts)).moments
        tests = (
            [(cells.str.replace(r"\.0+(\+00:00)?$", "") if timed else cells).is_in(texts)] if texts else []
        )
        if finite := list(filter(math.isfinite, numbers)):
            tests.append(cells.cast(self._pl.Float64, strict=False).is_in(finite))
        found = self.any_of(tests or [~self._always]).fill_null(False)
        return found if truth else ~found


def _polars(rules: Multibox, pl: Any) -> Any:
    writer, boxes, chains = _Polars(rules, pl), rules.boxes[::-1], []
    for start in range(0, len(boxes), _LONGEST_CHAIN):
        chain = pl
        for box in boxes[start : start + _LONGEST_CHAIN]:
            chain = chain.when(writer.box(box)).then(pl.lit(box.label))
        chains.append(chain)
    # With no column in it, an expression would give one row whatever the table's length.
    default = pl.lit(rules.default) if rules.columns else pl.repeat(rules.default, pl.len())
    labels = chains[0].otherwise(default) if len(chains) == 1 else pl.coalesce([*chains, default])
    return labels.alias("prediction")


def _polars_column(name: str, pl: Any) -> Any:
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return pl.selectors.by_name(name).as_expr() if is_pattern else pl.col(name)


def _polars_is_nan(value: Any, pl: Any) -> Any:
    return pl.dtype_of(value).matches(pl.selectors.float()) & value.cast(pl.String).eq("NaN")


def _polars_test(value: Any, condition: Condition, column_kind: Kind | None, capped: bool, pl: Any) -> Any:
    kind = condition.kind or column_kind
    if kind is None:
        missing = value.is_null() | _polars_is_nan(value, pl)
        return missing if condition.passes_missing else ~missing
    if kind == "dates":
        value = value.dt.epoch("us")
    elif kind == "text":
        value = _polars_text(value, condition, pl)
    else:
        value = value.cast(pl.Float64)
        if condition.is_edge and not condition.or_missing:  # the common case, without copying the column
            test = _COMPARE[condition.op](value, condition.value)
            return test & value.is_not_nan() if condition.op[0] == ">" and not capped else test
        value = value.fill_nan(None)

    if condition.is_set:
        listed = value.is_in([(str if kind == "text" else float)(each) for each in condition.value])
        test = listed if condition.op == "in" else ~listed
    elif condition.is_edge:
        edge = condition.value
        if isinstance(edge, datetime):
            edge = pl.datetime(*edge.timetuple()[:6], edge.microsecond).dt.epoch("us")
        test = _COMPARE[condition.op](value, edge)
    else:
        return value.is_null() if condition.passes_missing else value.is_not_null()
    return test.fill_null(True) if condition.or_missing else test


def _polars_text(value: Any, condition: Condition, pl: Any) -> Any:
    """Polars' own cast of a time of day would drop its fraction of a second."""
    if not (condition.is_set and any(_CLOCK(str(each)) for each in condition.value)):
        return value.cast(pl.String)
    clock = value.to_physical().cast(pl.Int64, strict=False).cast(pl.Time, strict=False)
    spelt = clock.dt.to_string("%T%.6f").str.strip_suffix(".000000")
    is_clock = pl.dtype_of(value).matches(pl.selectors.temporal())
    return pl.when(is_clock).then(spelt).otherwise(value.cast(pl.String))


def _pandas_column(name: str) -> Code:
    """A rule knows a column by the text of its name, which in pandas may be a number or anything else."""
    if _MAY_NOT_BE_TEXT(name):
        return Code(f"df.iloc[:, df.columns.map(str).get_loc({name!r})]")
    return _DF[name]


def _pandas_moments(value: Code) -> Code:
    """Without its cache, `to_datetime` gives dates for a categorical too."""
    return _PD.to_datetime(value, utc=True, cache=False).dt.floor("us")


def _pandas_test(value: Code, condition: Condition, column_kind: Kind | None) -> Code:
    kind = condition.kind or column_kind
    if kind in ("numbers", "booleans"):
        value = value.astype("float64")
    elif kind == "dates":
        value = _pandas_moments(value)
    elif kind is None:  # a nullable or Arrow column hides NaN from isna
        value = value.astype("object")

    if condition.is_set:
        # Intervals, periods and times are categories by their text, which always has a digit.
        may_be_printed = kind == "text" and re.search(r"\d", str(condition.value))
        cells = value.astype("category").map(_AS_LEVEL) if may_be_printed else value
        listed = cells.isin([each if kind == "text" else float(each) for each in condition.value])
        if condition.op == "not in":
            return ~listed if condition.or_missing else ~listed & value.notna()
        test = listed
    elif condition.is_edge:
        edge = condition.value
        if isinstance(edge, datetime):
            edge = _PD.Timestamp(str(edge.replace(tzinfo=None)), tz="UTC")
        test = _COMPARE[condition.op](value, edge)
    else:
        return value.isna() if condition.passes_missing else value.notna()
    return test | value.isna() if condition.or_missing else test


class _InPandas:
    """`Arithmetic` on Series, with NaN for missing."""

    def __init__(self, formula: Formula) -> None:
        self._formula = formula

    def number(self, name: str) -> Any:
        least, most = self._formula.sizes[name]
        allowed = Code(f"lambda x: x.abs().between({least!r}, {most!r}) | x.eq(0)")
        return _pandas_column(name).astype("float64").where(allowed)

    def microseconds(self, name: str) -> Any:
        moments = _pandas_moments(_pandas_column(name))
        counted = moments.astype("datetime64[us, UTC]").astype("int64")
        return counted.astype("float64").where(_pandas_column(name).notna())

    def constant(self, value: float) -> Any:
        return value

    def combine(self, op: str, left: Any, right: Any) -> Any:
        if op in _OPERATORS:
            return _OPERATORS[op](left, right)
        if isinstance(left, float):
            return self.combine(_MIRRORED.get(op, op), right, left)
        present = left.notna() if isinstance(right, float) else left.notna() & right.notna()
        result = _COMPARE[op](left, right) if op in _COMPARE else getattr(left, _METHODS[op])(right)
        return result.astype("float64").where(present)

    def divide(self, left: Any, right: Any) -> Any:
        return left / right.where(Code("lambda x: x != 0"))

    def divide_by(self, left: Any, constant: float) -> Any:
        return left / constant

    def call(self, function: str, value: Any) -> Any:
        if function == "ln":
            return value.where(Code("lambda x: x > 0")).transform("log")
        return value.abs() if function == "abs" else value.floordiv(1)

    def compare_cells(self, op: str, left: str, right: str, kind: Kind | None) -> Any:
        # As objects, categoricals need not share their categories, and no kind of NA spreads.
        cells = (
            _pandas_column(name).astype("object").where(Code("pd.notna"), None) for name in (left, right)
        )
        return self.combine(op, *cells)


class _InPolars:
    """`Arithmetic` on expressions, with null for missing."""

    def __init__(self, formula: Formula, pl: Any) -> None:
        self._formula, self._pl = formula, pl

    def number(self, name: str) -> Any:
        value = _polars_column(name, self._pl).cast(self._pl.Float64)
        return self._pl.when(value.abs().is_between(*self._formula.sizes[name]) | value.eq(0)).then(value)

    def microseconds(self, name: str) -> Any:
        return _polars_column(name, self._pl).dt.epoch("us").cast(self._pl.Float64)

    def constant(self, value: float) -> Any:
        return self._pl.lit(value)

    def combine(self, op: str, left: Any, right: Any) -> Any:
        return _OPERATORS[op](left, right) if op in _OPERATORS else getattr(left, _METHODS[op])(right)

    def divide(self, left: Any, right: Any) -> Any:
        return left / right.replace(0.0, None)

    def divide_by(self, left: Any, constant: float) -> Any:
        """Given a lone number, Polars would multiply by its reciprocal, which rounds differently."""
        return left / (self._pl.int_range(self._pl.len()) * 0 + constant)

    def call(self, function: str, value: Any) -> Any:
        if function == "ln":
            return value.clip(0.0).replace(0.0, None).log()
        return getattr(value, function)()

    def compare_cells(self, op: str, left: str, right: str, kind: Kind | None) -> Any:
        pl = self._pl
        cells = [_polars_column(name, pl) for name in (left, right)]
        if kind == "text":
            return self.combine(op, *(each.cast(pl.String) for each in cells))
        is_nan = _polars_is_nan(cells[0], pl) | _polars_is_nan(cells[1], pl)
        return pl.when(~is_nan).then(self.combine(op, *cells))
