"""From the result of the count query, run where the table lives, to a certificate."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from operator import mul
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from luckybox.certificate.certificate import Basis, Certificate
from luckybox.certificate.certifier import Certifier
from luckybox.certificate.claims import Focus
from luckybox.certificate.evidence import Counted
from luckybox.certificate.placement import placement_of_numbers
from luckybox.certificate.tally import Partition, Tally
from luckybox.errors import InputError
from luckybox.rules import Multibox
from luckybox.rules.condition import as_level
from luckybox.rules.count_query import OF_GROUPS
from luckybox.rules.portable import column_kinds
from luckybox.table import Categories, Level, Numbers, Table
from luckybox.table.arrays import recoded
from luckybox.table.database import connect, first_line
from luckybox.table.outcome import COUNT, SummedOutcome
from luckybox.table.screening import check_class_count

COLUMNS_IF_UNKNOWN = 100_000
"""Wider than a warehouse table can be, so that the choice of columns is never undercharged."""
MAX_ROWS = 2_000_000

_CURE = (
    "run the query from `luckybox export RULES --count-in TABLE` and save its whole result, with the header"
)
_READERS = {".parquet": "read_parquet(?)", ".json": "read_json(?)", ".jsonl": "read_json(?)"}
_BOOLEANS = {"true": True, "t": True, "false": False, "f": False}

Row = Mapping[str, Any]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class WarehouseRows:
    """Rows of which only the result of the count query is known."""

    result: Any
    n_columns: int | None = None

    def count(self, rules: Multibox, focus: Focus | None) -> Counted:
        tally, group = read_counts(rules, self.result)
        if rules.origin.group is not None and group is None:
            raise InputError(
                f"These rules were made on rows grouped by {rules.origin.group!r}, but the counts are of "
                "every row; export the count query again, with --group."
            )
        if rules.origin.weight is not None:
            raise InputError(
                f"These rules were made on rows weighted by {rules.origin.weight!r}, and counts hold no "
                "weights; check them on a file of the rows."
            )
        if not tally.counts.sum():
            raise InputError("The counts hold no row with a label.")
        n_columns, by_units = columns_on_offer(rules, self.n_columns), [tally] if tally.units else []
        return Counted(_as_rows(tally), _schema(rules), n_columns, by_units, group=group)


def certify_from_counts(
    rules: Multibox, counts: Any, *, n_columns: int | None = None, delta: float = 0.05, basis: Basis = "seen"
) -> Certificate:
    """Certify rules from the result of their count query, run where the table lives.

    Parameters
    ----------
    rules : Multibox
    counts : a file, a dataframe or a list of dicts
        The whole result of `count_query`.
    n_columns : int, optional
        How many columns the rules could have been made from. Saved rules remember it.
    delta : float
        The chance that a bound fails.
    basis : "seen" or "fresh"
        "fresh" is your word that the rows played no part in making the rules.

    Examples
    --------
    >>> import duckdb
    >>> from luckybox.rules.count_query import count_query
    >>> rules = Multibox.from_sql("x > 900")
    >>> counts = duckdb.sql(count_query(rules, "range(1000) AS t(x)", "x > 880")).pl()
    >>> certify_from_counts(rules, counts, n_columns=1).error
    0.02
    """
    if goal := rules.origin.goal:  # counts hold no amounts
        of_rows = any(isinstance(goal.get(cost), str) for cost in ("miss", "alert"))
        unknown = ("value", "cap", *(("miss", "alert") if of_rows else ()))
        rules = rules.with_origin(goal={name: each for name, each in goal.items() if name not in unknown})
    return Certifier(WarehouseRows(counts, n_columns), delta, basis).certify(rules)


def columns_on_offer(rules: Multibox, stated: int | None = None) -> int:
    """Counts do not show the table's width. A list remembers it, unless it was written or edited by hand."""
    if stated is None:
        stated = (rules.promise and rules.origin.n_columns) or COLUMNS_IF_UNKNOWN
    elif stated < max(1, len(rules.columns)):
        raise InputError(f"The table cannot have {stated} columns; give the number it has, used or not.")
    return max(stated, rules.origin.n_columns)


def read_counts(rules: Multibox, counts: Any) -> tuple[Tally, str | None]:
    """The tally, and the group if there is one. A tally of rows has one random row of each group."""
    # Some engines give names back in capitals.
    rows = [{str(key).lower(): cell for key, cell in row.items()} for row in _rows(counts)]
    version = _format_of(rules, rows)
    texts = any(isinstance(answer, str) for answer in rules.answers)
    sizes, n_boxes = _integers(rows, "n"), len(rules.boxes)
    repeats = _integers(rows, "repeats") if version == OF_GROUPS else np.ones_like(sizes)
    if (_integers(rows, "total") != sum(map(mul, sizes.tolist(), repeats.tolist()))).any():
        raise InputError(f"The counts do not add up to their total, so rows were lost or repeated; {_CURE}.")
    labels = _as_answers([_label(row["label"], texts) for row in rows], rules)
    classes = recoded("label", np.arange(len(rows)), labels)
    check_class_count("label", len(classes.levels))
    runners_up = _integers(rows, "runner_up", n_boxes) - 1 if "runner_up" in rows[0] else None
    group = str(rows[0]["grouped_by"]) if "grouped_by" in rows[0] else None
    tally = Tally(
        SummedOutcome(classes, sums={COUNT: sizes}),
        placement_of_numbers(rules, _integers(rows, "box", n_boxes) - 1, runners_up),
        units=_groups(repr(group), _integers(rows, "profile"), repeats, sizes)
        if version == OF_GROUPS
        else None,
    )
    return tally, group


def _groups(name: str, profiles: Integers, repeats: Integers, sizes: Integers) -> Partition:
    _, firsts, numbers = np.unique(profiles, return_index=True, return_inverse=True)
    if (repeats != repeats[firsts][numbers]).any() or not (repeats.all() and sizes.all()):
        raise InputError(f"The counts do not describe whole groups; {_CURE}.")
    return Partition(name, numbers, repeats[firsts], np.bincount(numbers, sizes).astype(np.int64))


def _as_rows(tally: Tally) -> Tally:
    """The same rows, whichever group each is in."""
    if (units := tally.units) is None:
        return tally
    sizes = tally.outcome.statistic(COUNT) * units.repeats[units.numbers]
    return Tally(SummedOutcome(tally.outcome.labels, sums={COUNT: sizes}), tally.placement)


def _rows(counts: Any) -> Iterable[Row]:
    if isinstance(counts, str | os.PathLike):
        return _read_file(Path(counts))
    if isinstance(counts, list) and all(isinstance(row, Mapping) for row in counts):
        return counts
    import narwhals as nw

    frame = nw.from_native(counts, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame.iter_rows(named=True)
    raise InputError("Give the counts as a file, a pandas, Polars or Arrow table, or a list of dicts.")


def _read_file(path: Path) -> list[Row]:
    import duckdb

    if not path.is_file():
        raise InputError(f"There is no file {path}; check the path.")
    # Cells stay text, since only the rules can tell whether a label is 'yes', '1', 1 or TRUE.
    reader = _READERS.get(path.suffix.lower(), "read_csv(?, header = true, all_varchar = true)")
    try:
        with connect() as database:
            rows = database.execute(f"FROM {reader} LIMIT {MAX_ROWS + 1}", [str(path)]).fetchall()
            names = [column[0] for column in database.description]
    except duckdb.Error as error:
        raise InputError(f"Cannot read the counts in {path} ({first_line(error)}); {_CURE}.") from None
    if len(rows) > MAX_ROWS:
        cure = (
            "give --count-in a random share of whole groups" if "profile" in map(str.lower, names) else _CURE
        )
        raise InputError(f"{path} has over {MAX_ROWS:,} rows, too many for counts; {cure}.")
    return [dict(zip(names, row, strict=True)) for row in rows]


def _format_of(rules: Multibox, rows: list[dict[str, Any]]) -> int:
    """It refuses whatever is not a result for these rules."""
    if not rows:
        raise InputError("The counts hold no row with a label; check the query's table and target.")
    _require(rows, "rules", "box", "label", "n", "total")
    stamps = {str(row["rules"]) for row in rows}
    parts = re.fullmatch(r"luckybox-([0-9]{1,9})-(.*)", max(stamps))
    if parts and int(parts[1]) > OF_GROUPS:
        raise InputError("The counts are in a format newer than this luckybox reads; upgrade luckybox.")
    if not (parts and len(stamps) == 1 and rules.has_digest(parts[2])):
        raise InputError(f"The counts were made for other rules, or before these were edited; {_CURE}.")
    if int(parts[1]) == OF_GROUPS:
        _require(rows, "grouped_by", "profile", "repeats")
    return int(parts[1])


def _require(rows: list[dict[str, Any]], *names: str) -> None:
    for name in names:
        if not all(name in row for row in rows):
            raise InputError(f"The counts have no column {name!r}; {_CURE}.")


def _integers(rows: list[dict[str, Any]], name: str, most: int = 2**53) -> Integers:
    with suppress(ArithmeticError):
        values = [Decimal(str(row.get(name))) for row in rows]
        if all(0 <= value <= most and value % 1 == 0 for value in values):
            return np.array([int(value) for value in values], dtype=np.int64)
    raise InputError(f"Column {name!r} of the counts must hold whole numbers from 0 to {most:,}; {_CURE}.")


def _label(cell: Any, texts: bool) -> Level:
    """A label in the type that the rules use. The query counts no NULL, so an empty cell was empty text."""
    if isinstance(cell, int | float):
        return as_level(cell, "A label in the counts")
    text = "" if cell is None else str(cell)
    if texts:
        return text
    for parse in (int, float):
        with suppress(ValueError):
            return as_level(parse(text), "A label")
    return _BOOLEANS.get(text.lower(), text)


def _as_answers(labels: list[Level], rules: Multibox) -> list[Level]:
    """A boolean column comes back as t and f, or 1 and 0, where the rules may answer 'true' and 'false'."""
    answers = {answer for answer in rules.answers if isinstance(answer, str)}
    spelling = {_BOOLEANS.get(answer.lower()): answer for answer in answers}
    truths = {label: (_BOOLEANS | {"1": True, "0": False}).get(str(label).lower()) for label in labels}
    are_booleans = None not in (*spelling, *truths.values())
    if not are_booleans or len(spelling) < len(answers) or len(set(truths.values())) < len(truths):
        return labels
    return [spelling.get(truths[label], label) for label in labels]


def _schema(rules: Multibox) -> Table:
    """A column is priced as numbers, on which its tests cost more, unless it is sure to hold categories."""
    kinds = column_kinds(rules)
    derived = rules.used_derived.outputs if rules.used_derived else ()
    columns = (
        Categories(name, np.empty(0, np.int32), ())
        if kinds.get(name) == "text"
        else Numbers(name, np.empty(0))
        for name in (*rules.columns, *derived)
    )
    return Table(columns, 0)
