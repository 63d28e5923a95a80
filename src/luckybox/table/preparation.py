"""From a table and the user's word on its target, groups and times to a screened dataset."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from luckybox.errors import InputError
from luckybox.table.amounts import (
    LARGEST,
    as_amounts,
    as_cases,
    class_of_interest,
    class_test,
    is_text,
    one_arm,
    per_case,
    two_arms,
)
from luckybox.table.columns import Categories, Column, Numbers, Table
from luckybox.table.dataset import Dataset, as_dataset
from luckybox.table.frames import (
    as_column,
    as_labels,
    as_table,
    column_names,
    features_of,
    labels_in,
    require_same_order,
)
from luckybox.table.screening import (
    check_class_count,
    check_target,
    folded,
    is_measurement,
    left_out_notes,
    listing,
    screen,
    useless_columns,
    with_summary,
)
from luckybox.table.target import Target, find_column
from luckybox.table.worth import MOST_ASIDE


def prepare(
    data: Any,
    target: Any,
    *,
    group: Any = None,
    time: Any = None,
    independent: bool = False,
    leave_out: Iterable[str] = (),
    learning: bool = True,
    as_amount: bool = False,
    between: Any = None,
    count: str | None = None,
) -> Dataset:
    """A dataset from a dataframe or an array, screened as a file's would be.

    `target` is a column's name, an expression such as "loss > 1000", or the labels themselves. `group`
    and `time` are a column's name or the values. `learning` refuses a target that nothing can be learned
    from; a later batch to check may well have one class. `as_amount` takes the target as a number to average,
    perhaps `between` two groups, or as the total of a `count` of cases.
    """
    names = column_names(data)
    require_same_order(data, target=target, group=group, time=time, between=between)
    amount = counts = None
    if as_amount:
        used, amount = _amounts(data, target)
        of_arms, labels = ((), None) if between is None else _labels(data, between, "between")
        if count is not None:
            counts = as_table(data, [find_column(count, names)])[find_column(count, names)]
        used = apart(used, of_arms, [counts.name] if counts else [])
    else:
        used, labels = _labels(data, target, "target")
    unwanted = [
        find_column(name, names) for name in ([leave_out] if isinstance(leave_out, str) else leave_out)
    ]
    if isinstance(group, str):
        unwanted.append(find_column(group, names))
        group = labels_in(data, unwanted[-1])
    if isinstance(time, str):
        unwanted.append(find_column(time, names))
        time = as_table(data, unwanted[-1:])[unwanted[-1]]
    table = features_of(data, [name for name in names if name not in used], unused=unwanted)
    is_expression = amount is None and isinstance(target, str) and Target.parse(target, names).expression
    aside = as_table(data, used) if is_expression else ()
    return assemble(table, labels, group, time, independent, unwanted, learning, amount, counts, aside)


def _labels(data: Any, given: Any, role: str) -> tuple[tuple[str, ...], Categories]:
    """The columns used, and the labels that they give."""
    if not isinstance(given, str):
        return (), as_labels(given, role)
    parsed = Target.parse(given, column_names(data))
    used = parsed.columns
    return used, parsed.labels(as_table(data, used)) if parsed.expression else labels_in(data, parsed.name)


def _amounts(data: Any, given: Any) -> tuple[tuple[str, ...], Numbers]:
    """The columns used, and the amounts that they give. Text gives the rate of one class."""
    if isinstance(given, str):
        parsed = Target.parse(given, column_names(data))
        used, table = parsed.columns, as_table(data, parsed.columns)
        if parsed.expression:
            return used, parsed.amounts(table)
        column = table[parsed.name]
    else:
        used, column = (), as_column(given, "target")
    if not (isinstance(column, Categories) and is_text(column) and column.counts.any()):
        return used, as_amounts(column)
    column = column.compact()
    label = class_of_interest(column.name, dict(zip(column.levels, column.counts.tolist(), strict=True)))
    values = np.where(column.missing(), np.nan, column.codes == column.code_of[label])
    return used, Numbers(class_test(column.name, label), values)


def is_measured(data: Any, target: Any) -> bool:
    """Whether `target` looks like an amount rather than classes."""
    return is_measurement(_labels(data, target, "target")[1])


def apart(target: Collection[str], *others: Collection[str]) -> tuple[str, ...]:
    """The columns that make up an outcome. None may serve the target and its arms or counts too."""
    if both := [name for names in others for name in names if name in target]:
        raise InputError(f"{both[0]!r} gives the target, so it cannot be the --between or --count too.")
    return (*target, *(name for names in others for name in names))


def assemble(
    table: Table,
    labels: Categories | None,
    groups: Any,
    times: Any,
    independent: bool,
    leave_out: Iterable[str],
    learning: bool,
    amount: Numbers | None = None,
    counts: Column | None = None,
    aside: Iterable[Column] = (),
) -> Dataset:
    """Drop the rows with no label, check the target, screen the columns and say what there is.

    With an `amount`, the labels are its two arms, if it has any.
    """
    if not table.n_rows:
        raise InputError("The table is empty: it has no rows.")
    is_compared = amount is not None and labels is not None
    if amount is not None:
        if counts is not None:
            amount, counts = per_case(amount, counts)
        labels = _where_measured(labels or one_arm(table.n_rows), amount, table.n_rows)
    assert labels is not None
    if labels.missing().all():
        raise InputError(f"The target {labels.name!r} is empty in every row; choose another.")
    data = as_dataset(table, labels, groups=groups, independent=independent)
    data = replace(data, labels=data.labels.compact(), left_out=frozenset(leave_out))
    if numbers := [column for column in aside if type(column) is Numbers][:MOST_ASIDE]:
        data = replace(data, aside=Table(numbers, table.n_rows).take(~labels.missing()))
    if times is not None:
        data = replace(data, times=as_times(times, table.n_rows).take(~labels.missing()))
    if amount is not None:
        kept = ~labels.missing()
        data = replace(
            data,
            labels=two_arms(data.labels) if is_compared else data.labels,
            amount=amount.take(kept),
            weights=counts.values[kept] if isinstance(counts, Numbers) else data.weights,
        )
        span = np.ptp(amount.values[kept])
        if 0 < span < 1 / LARGEST:
            raise InputError(f"The target {amount.name!r} varies too little to compute with; scale it up.")
        if learning and not span:
            raise InputError(f"The target {amount.name!r} is the same in every row; choose another.")
    elif learning:
        check_target(data.labels)
    check_class_count(labels.name, len(data.labels.levels))
    data = with_summary(data)
    screened = _screened(data, learning)
    return screened if counts is None else as_cases(screened)


def _screened(data: Dataset, learning: bool) -> Dataset:
    if not learning:  # nothing is searched, but an ID left among the features would hide copied rows
        return replace(data, left_out=data.left_out.union(*useless_columns(data).values()))
    screened = screen(data)
    if not screened.features.names:
        reasons = " ".join(left_out_notes(useless_columns(data)))
        raise InputError(
            f"No column is left to make rules from; add one beside the target. {reasons}".strip()
        )
    return screened


def _where_measured(arms: Categories, amount: Numbers, n_rows: int) -> Categories:
    """`arms`, missing wherever the amount is."""
    for column in (amount, arms):
        if len(column) != n_rows:
            raise InputError(
                f"The table has {n_rows:,} rows but {column.name} has {len(column):,}; they must match."
            )
        if column.missing().all():
            raise InputError(f"{column.name!r} is empty in every row; choose another.")
    return replace(arms, codes=np.where(amount.missing(), np.int32(-1), arms.codes))


def split_names(given: Iterable[str], columns: Collection[str]) -> list[str]:
    """Each of `given` is one name, or several with commas between, unless a column is called just that."""
    held = set(map(folded, columns))
    names: list[str] = []
    for text in given:
        names += [text] if folded(text) in held else filter(None, map(str.strip, text.split(",")))
    return names


def as_times(times: Any, n_rows: int) -> Numbers:
    column = as_column(times, "time")
    if isinstance(column, Categories):
        raise InputError(
            f"The time column {column.name!r} holds {listing(column.levels, 2)}; it needs dates or numbers."
        )
    if len(column) != n_rows:
        raise InputError(
            f"The table has {n_rows:,} rows but there are {len(column):,} times; they must match."
        )
    return column
