"""From a table and the user's word on its target, groups and times to a screened dataset."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from luckybox.errors import InputError
from luckybox.table.columns import Categories, Numbers, Table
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
    left_out_notes,
    listing,
    screen,
    useless_columns,
    with_summary,
)
from luckybox.table.target import Target, find_column


def prepare(
    data: Any,
    target: Any,
    *,
    group: Any = None,
    time: Any = None,
    independent: bool = False,
    leave_out: Iterable[str] = (),
    learning: bool = True,
) -> Dataset:
    """A dataset from a dataframe or an array, screened as a file's would be.

    `target` is a column's name, an expression such as "loss > 1000", or the labels themselves. `group`
    and `time` are a column's name or the values. `learning` refuses a target that nothing can be learned
    from; a later batch to check may well have one class.
    """
    names = column_names(data)
    require_same_order(data, target=target, group=group, time=time)
    if isinstance(target, str):
        parsed = Target.parse(target, names)
        used = parsed.columns
        labels = parsed.labels(as_table(data, used)) if parsed.expression else labels_in(data, parsed.name)
    else:
        used, labels = (), as_labels(target)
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
    return assemble(table, labels, group, time, independent, unwanted, learning)


def assemble(
    table: Table,
    labels: Categories,
    groups: Any,
    times: Any,
    independent: bool,
    leave_out: Iterable[str],
    learning: bool,
) -> Dataset:
    """Drop the rows with no label, check the target, screen the columns and say what there is."""
    if not table.n_rows:
        raise InputError("The table is empty: it has no rows.")
    if labels.missing().all():
        raise InputError(f"The target {labels.name!r} is empty in every row; choose another.")
    data = as_dataset(table, labels, groups=groups, independent=independent)
    data = replace(data, labels=data.labels.compact(), left_out=frozenset(leave_out))
    if times is not None:
        data = replace(data, times=as_times(times, table.n_rows).take(~labels.missing()))
    if learning:
        check_target(data.labels)
    check_class_count(labels.name, len(data.labels.levels))
    data = with_summary(data)
    if not learning:  # nothing is searched, but an ID left among the features would hide copied rows
        return replace(data, left_out=data.left_out.union(*useless_columns(data).values()))
    screened = screen(data)
    if not screened.features.names:
        reasons = " ".join(left_out_notes(useless_columns(data)))
        raise InputError(
            f"No column is left to make rules from; add one beside the target. {reasons}".strip()
        )
    return screened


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
