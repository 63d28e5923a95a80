"""A list as a Polars or pandas expression that picks the same rows as `Multibox.classify`."""

import operator
import re
from datetime import datetime
from functools import reduce
from typing import TYPE_CHECKING, Any

from luckybox.errors import InputError
from luckybox.rules.condition import Condition
from luckybox.rules.multibox import Multibox
from luckybox.rules.portable import Kind, capped_columns, check_portable, column_kinds, kind_of
from luckybox.rules.python.codegen import Source

if TYPE_CHECKING:
    import polars

_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LONGEST_CHAIN = 32  # each when().then() nests one level deeper, and thousands overflow the stack
_CLOCK = re.compile(r"\d\d:\d\d:\d\d(\.\d{6})?").fullmatch
_AS_LEVEL = Source("lambda cell: cell if pd.api.types.is_number(cell) else str(cell)")


def to_polars(rules: Multibox) -> "polars.Expr":
    """An expression named `prediction`, null where the list abstains."""
    try:
        import polars
    except ImportError:
        raise InputError("Polars is not installed; run `pip install polars`.") from None
    return _polars(rules, polars)


def polars_source(rules: Multibox) -> str:
    """`to_polars` as source text, which needs `pl`."""
    expression = _polars(rules, Source("pl"))
    return f"# With `import polars as pl`, give this to df.with_columns().\n(\n    {expression}\n)"


def pandas_source(rules: Multibox) -> str:
    """Source text for a Series of labels, None where the list abstains. It needs `pd` and `df`."""
    check_portable(rules)
    pd, df, kinds = Source("pd"), Source("df"), column_kinds(rules)
    everywhere = pd.Series(True, index=df.index)
    cases = []
    for box in reversed(rules.boxes):
        tests = [_pandas_test(each, kinds.get(each.column), pd, df) for each in box.conditions]
        cases.append((reduce(operator.and_, tests or [everywhere]), box.label))
    start = pd.Series(
        Source(f"[{rules.default!r}] * len(df)"), index=df.index, dtype="object", name="prediction"
    )
    labels = start.case_when(cases) if cases else start
    return f"# With `import pandas as pd`, this labels the rows of df.\n{labels}"


def _polars(rules: Multibox, pl: Any) -> Any:
    check_portable(rules)
    kinds, boxes, chains = column_kinds(rules), rules.boxes[::-1], []
    for start in range(0, len(boxes), _LONGEST_CHAIN):
        chain = pl
        for box in boxes[start : start + _LONGEST_CHAIN]:
            capped = capped_columns(box)
            tests = [
                _polars_test(each, kinds.get(each.column), each.column in capped, pl)
                for each in box.conditions
            ]
            chain = chain.when(*tests or [pl.lit(True)]).then(pl.lit(box.label))
        chains.append(chain)
    # With no column in it, an expression would give one row whatever the table's length.
    default = pl.lit(rules.default) if rules.columns else pl.repeat(rules.default, pl.len())
    labels = chains[0].otherwise(default) if len(chains) == 1 else pl.coalesce([*chains, default])
    return labels.alias("prediction")


def _polars_test(condition: Condition, column_kind: Kind | None, capped: bool, pl: Any) -> Any:
    name, kind = condition.column, kind_of(condition) or column_kind
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    value = pl.selectors.by_name(name).as_expr() if is_pattern else pl.col(name)
    if kind is None:
        is_nan = pl.dtype_of(value).matches(pl.selectors.float()) & value.cast(pl.String).eq("NaN")
        missing = value.is_null() | is_nan
        return missing if condition.passes_missing else ~missing
    if kind == "date":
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


def _pandas_test(condition: Condition, column_kind: Kind | None, pd: Source, df: Source) -> Source:
    value, kind = df[condition.column], kind_of(condition) or column_kind
    if kind in ("number", "flag"):
        value = value.astype("float64")
    elif kind == "date":
        value = pd.to_datetime(value, utc=True).dt.floor("us")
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
            edge = pd.Timestamp(str(edge.replace(tzinfo=None)), tz="UTC")
        test = _COMPARE[condition.op](value, edge)
    else:
        return value.isna() if condition.passes_missing else value.notna()
    return test | value.isna() if condition.or_missing else test
