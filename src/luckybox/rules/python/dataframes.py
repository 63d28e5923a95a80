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
from luckybox.table.columns import Kind
from luckybox.table.embedding import NOT_PORTABLE
from luckybox.table.markers import Markers

if TYPE_CHECKING:
    import polars

_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LONGEST_CHAIN = 32  # each when().then() nests one level deeper, and thousands overflow the stack
_CLOCK = re.compile(r"\d\d:\d\d:\d\d(\.\d{6})?").fullmatch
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
        if rules.derived:
            raise InputError(NOT_PORTABLE)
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
        return _pandas_test(condition, self.kinds.get(condition.column))

    def marked(self, column: str, numbers: list[float], texts: list[str], truth: bool) -> Code:
        cells = _DF[column].astype("object").astype("str")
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
        return _polars_test(condition, self.kinds.get(condition.column), capped, self._pl)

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


def _polars_test(condition: Condition, column_kind: Kind | None, capped: bool, pl: Any) -> Any:
    value, kind = _polars_column(condition.column, pl), condition.kind or column_kind
    if kind is None:
        is_nan = pl.dtype_of(value).matches(pl.selectors.float()) & value.cast(pl.String).eq("NaN")
        missing = value.is_null() | is_nan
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


def _pandas_test(condition: Condition, column_kind: Kind | None) -> Code:
    value, kind = _DF[condition.column], condition.kind or column_kind
    if kind in ("numbers", "booleans"):
        value = value.astype("float64")
    elif kind == "dates":
        value = _PD.to_datetime(value, utc=True).dt.floor("us")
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
