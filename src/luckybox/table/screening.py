"""What to leave out of a search, what cannot be a target, and what the user should hear about."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError
from luckybox.table.columns import Categories, Column, Dates, Level
from luckybox.table.dataset import Dataset
from luckybox.table.shuffle import first_rows

MOST_CLASSES = 1_000
MOST_LEVELS = 1_000_000

_HOLDERS = (
    "customer|cust|client|user|username|member|person|patient|subject|participant|student|employee|household"
    "|session|account|acct|card|cc|pan|phone|device"
)
ID_NAME = re.compile(
    rf"(?i:(^|[\W_])(id|uuid|guid|e-?mail|ip|iban)([\W_]?addr(ess)?)?$|^({_HOLDERS})$"
    rf"|(^|[\W_])({_HOLDERS})[\W_]?(id|no|nr|num|number|key|code|hash)$)|[a-z](Id|ID)$"
)
ROW_NUMBER_NAME = re.compile(
    r"(?i)(index|idx|row[\W_]?(no|nr|num|number|names?)?|unnamed.*|__index_level_0__)"
)
_FEWEST_IDS = 20
_THIN_END = 0.1
_GLANCE = 4096


def check_target(labels: Categories) -> None:
    """Refuse labels that nothing can be learned from: one class, an ID, or a measurement."""
    held = [labels.levels[code] for code in np.flatnonzero(labels.counts)[: MOST_CLASSES + 1]]
    n_classes, n_rows = np.count_nonzero(labels.counts), len(labels)
    if n_classes == 1:
        raise InputError(
            f"The target {labels.name!r} has only one class, {held[0]!r}; rules need rows of two or more."
        )
    if is_measurement(labels) or (n_classes > _FEWEST_IDS and 2 * n_classes > n_rows):
        raise InputError(
            f"The target {labels.name!r} has {n_classes:,} classes in {n_rows:,} rows, so it looks like "
            f"an ID or a measurement; choose a column of classes{_cut_hint(labels)}."
        )
    check_class_count(labels.name, int(n_classes))


def is_measurement(labels: Categories) -> bool:
    """Whether these are many numbers that are fractional, mostly distinct, or thinning out at an end."""
    held = labels.compact()
    if len(held.levels) <= _FEWEST_IDS or isinstance(held.levels[-1], str):
        return False
    if len(held.levels) > min(MOST_CLASSES, held.counts.sum() / 2):
        return True
    is_fractional = any(isinstance(level, float) and not level.is_integer() for level in held.levels)
    return is_fractional or bool(held.counts[[0, -1]].min() < _THIN_END * held.counts.mean())


def check_class_count(name: str, n_classes: int) -> None:
    if n_classes > MOST_CLASSES:
        raise InputError(
            f"The target {name!r} has more than {MOST_CLASSES:,} classes, which is the limit; "
            "if it is no ID, merge the rare classes; for a measurement use `luckybox segments`, "
            "or a target such as: x > 1000"
        )


def screen(data: Dataset) -> Dataset:
    """`data` with empty, constant and ID-like columns left out, and notes on those and on odd columns."""
    useless = useless_columns(data)
    data = replace(data, left_out=data.left_out.union(*useless.values()))
    notes = [*left_out_notes(useless), *_look_alike_notes(data)]
    return replace(data, notes=(*data.notes, *notes), findings=data.findings.union(notes))


def with_summary(data: Dataset) -> Dataset:
    """`data` with a first note that says what it holds."""
    if data.amount is None:
        holds = f"has the labels {listing(data.labels.levels)}"
    else:
        holds = f"runs from {data.amount.values.min():.6g} to {data.amount.values.max():.6g}"
    summary = f"Read {data.table}. The target, {data.target.name}, {holds}."
    return replace(data, notes=(summary, *data.notes), findings=data.findings | {summary})


def left_out_notes(useless: dict[str, list[str]]) -> list[str]:
    return [f"Left out, {reason}: {listing(names)}." for reason, names in useless.items()]


def leak_notes(data: Dataset) -> list[str]:
    """On columns that give the target away. That tells of the labels, so `data` must hold no sealed row."""
    rows = first_rows(data.n_rows, _GLANCE)
    labels = data.as_classes().labels.take(rows)
    leaks = [column.name for column in data.features if _gives_away(column, rows, labels)]
    cure = "If that is not known before the label is, use --leave-out (leave_out= in Python)."
    return [f"Gives the target away: {listing(leaks)}. {cure}"] if leaks else []


def useless_columns(data: Dataset) -> dict[str, list[str]]:
    """The features that no rule could make use of, by the reason."""
    useless: dict[str, list[str]] = {}
    for column in data.features:
        if reason := _why_useless(column):
            useless.setdefault(reason, []).append(column.name)
    return useless


def listing(items: Iterable[object], most: int = 6) -> str:
    """The first few items, quoted, and how many more there are."""
    listed = list(items)
    shown = ", ".join(repr(item[:60] if isinstance(item, str) else item) for item in listed[:most])
    return shown + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def folded(text: str) -> str:
    """What is left of a spelling without letter case, letter width, outer spaces and a final period."""
    return normalize("NFKC", text).casefold().strip().removesuffix(".")


def look_alikes(levels: Sequence[Level], fold: Callable[[str], str] = folded) -> tuple[str, str] | None:
    """Two levels that may be one value spelt in two ways."""
    first: dict[str, str] = {}
    for level in levels:
        if isinstance(level, str) and first.setdefault(fold(level), level) != level:
            return first[fold(level)], level
    return None


def _cut_hint(labels: Categories) -> str:
    middle = labels.levels[int(np.searchsorted(labels.counts.cumsum(), len(labels) / 2))]
    name = labels.name if labels.name.isidentifier() else f'"{labels.name}"'
    if isinstance(middle, str):
        return ""
    return f", use `luckybox segments`, or cut it with a target such as: {name} > {middle:g}"


def _why_useless(column: Column) -> str | None:
    if is_row_id(column):
        return "like an ID"
    if isinstance(column, Categories):
        n_values, n_present = np.count_nonzero(column.counts), int(column.counts.sum())
        if n_values > MOST_LEVELS:
            return f"with more than {MOST_LEVELS:,} categories"
        # One value beside missing ones is not constant: being missing may be the signal.
        return "empty" if not n_values else "constant" if n_values == 1 and n_present == len(column) else None
    first = column.values[0]
    for rows in (slice(_GLANCE), slice(None)):  # most columns show at a glance that they vary
        if not (column.missing(rows) if np.isnan(first) else column.values[rows] == first).all():
            return None
    return "empty" if np.isnan(first) else "constant"


def is_row_id(column: Column) -> bool:
    """Whether the column names its rows rather than describing them."""
    if isinstance(column, Categories):
        share = 0.5 if ID_NAME.search(column.name) else 0.9
        return bool(np.count_nonzero(column.counts) > max(_FEWEST_IDS - 1, share * column.counts.sum()))
    # Distinct whole numbers may well be a measurement, so only the name can make them an ID.
    if isinstance(column, Dates) or not (
        ID_NAME.search(column.name) or ROW_NUMBER_NAME.fullmatch(column.name)
    ):
        return False
    values = column.values[~column.missing()]
    return bool((values == np.floor(values)).all()) and len(np.unique(values)) >= max(
        _FEWEST_IDS, len(values) / 2
    )


def _look_alike_notes(data: Dataset) -> Iterator[str]:
    for column in data.features:
        if isinstance(column, Categories) and (pair := look_alikes(column.levels[:_GLANCE])):
            yield f"Column {column.name!r} has both {listing(pair)}, which are kept as different values."


def _gives_away(column: Column, rows: NDArray[np.intp], labels: Categories) -> bool:
    """Whether neighbours along the column almost never differ in label, where by chance they often would."""
    by_chance = len(labels) - (labels.counts**2).sum() / len(labels)
    if by_chance < 20:
        return False
    keys = column.codes if isinstance(column, Categories) else column.values
    # Some of the rows show no more changes than all do, and most columns fail on those.
    orders = (np.argsort(keys[rows[:count]], kind="stable") for count in (len(rows) // 16, len(rows)))
    most = np.count_nonzero(labels.counts) + 0.01 * by_chance
    return all(np.count_nonzero(np.diff(labels.codes[order])) < most for order in orders)
