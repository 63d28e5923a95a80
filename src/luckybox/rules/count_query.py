"""The query that counts a table's rows by deciding box and label, where the table lives."""

import re

from luckybox.errors import InputError
from luckybox.rules.multibox import Multibox
from luckybox.rules.sql.dialects import get_dialect
from luckybox.rules.sql.writing import Writer
from luckybox.table.markers import number_in
from luckybox.table.read_options import ReadOptions
from luckybox.table.target import is_expression, looks_like_expression

OF_ROWS, OF_GROUPS = 1, 2
"""The formats of a result. One of rows that names a group counts one random row of each."""

_MERGED_CELLS = 8


def stamp(rules: Multibox, version: int = OF_ROWS) -> str:
    """Marks each row of the result with its format and with the list that it counts."""
    return f"luckybox-{version}-{rules.digest}"


def label_sql(target: str, dialect: str, remembered: bool = False, reading: ReadOptions | None = None) -> str:
    """A target as SQL: a column, in "double quotes" if it looks like more, a condition or a CASE.

    One that a rule file `remembered` has worked on a table, so it is a column unless it is an expression.
    An expression takes the cells that `reading` names as missing for NULL.
    """
    if quoted := re.fullmatch(r'"([^"]*)"', target):
        return get_dialect(dialect).name(quoted[1])
    if not (is_expression if remembered else looks_like_expression)(target):
        return get_dialect(dialect).name(target)
    # A row has no label where the condition is NULL.
    two_way = f"CASE WHEN ({target}) THEN TRUE WHEN NOT ({target}) THEN FALSE END"
    try:
        labels = Multibox.from_sql(target if re.match(r"(?i)\s*case\b", target) else two_way)
    except InputError as error:
        hint = 'If it is the name of a column, put it in "double quotes".'
        raise InputError(f"The target {target!r} cannot be counted. {error} {hint}") from None
    return labels.with_origin(reading=reading or ReadOptions()).to_sql(dialect)


def count_query(
    rules: Multibox,
    source: str,
    label: str,
    dialect: str = "duckdb",
    *,
    group: str | None = None,
    runner_up: bool = False,
) -> str:
    """A query that counts rows by deciding box and label, for `certify_from_counts`.

    Parameters
    ----------
    rules : Multibox
        The list to count.
    source, label : str
        SQL: what follows FROM, and what gives a row's class.
    dialect : str
        As for `Multibox.to_sql`.
    group : str, optional
        A column. Its groups are counted apart, and those with the same counts are listed once.
    runner_up : bool
        Also split by the box that would decide otherwise, which tells what each box earns.

    Examples
    --------
    >>> import duckdb
    >>> query = count_query(Multibox.from_sql("x > 6"), "range(10) AS t(x)", "x > 7")
    >>> duckdb.sql(query).select("box, label, n").order("box, label").fetchall()
    [(0, False, 7), (1, False, 1), (1, True, 2)]
    """
    writer = Writer(rules, dialect)
    sql = writer.dialect
    on_text = any(isinstance(answer, str) for answer in rules.answers)
    markers = rules.markers_of(rules.origin.target or "").among_labels(rules.answers)
    labelled = [writer.present(sql.text.format(label), "text") if on_text else writer.present(label, None)]
    if markers.texts and not label.startswith("CASE"):  # what an expression gives is no cell
        numbers = [] if on_text else markers.numbers
        words = [text for text in markers.texts if on_text or number_in(text) is None]
        labelled.append(writer.among(label, numbers, words, truth=False))
    label = sql.text.format(label) if on_text else label

    keys = ["box", "label"]
    # The inner names must differ from those of the table's columns, which may pass through beside them.
    inner = [f"{writer.numbered()} AS luckybox_box", f"{label} AS luckybox_label"]
    middle = ["luckybox_box AS box", "luckybox_label AS label"]
    if runner_up:
        keys.append("runner_up")
        inner += map(sql.name, rules.columns)
        middle.append(f"{writer.runner_up('luckybox_box')} AS runner_up")
    if group is not None:
        inner.append(f"{sql.partition.format(sql.name(group))} AS luckybox_group")
        middle.append("luckybox_group")
    decided = [
        f"FROM (SELECT {', '.join(middle)} FROM (",
        f"SELECT {', '.join(inner)}",
        f"FROM {source}",
        f"WHERE {writer.all_of(labelled)}",
        ") AS labelled) AS decided",
    ]
    # The total shows up a result that was cut short on its way here.
    if group is None:
        stamps, listed = f"{sql.string(stamp(rules, OF_ROWS))} AS rules", ", ".join(keys)
        head = f"SELECT {stamps}, {listed}, COUNT(*) AS n, SUM(COUNT(*)) OVER () AS total"
        return "\n".join([head, *decided, f"GROUP BY {listed}"])
    stamps = f"{sql.string(stamp(rules, OF_GROUPS))} AS rules, {sql.string(group)} AS grouped_by"
    return "\n".join(_by_profile(stamps, keys, decided, len(rules.boxes) + 1))


def _by_profile(stamps: str, keys: list[str], decided: list[str], n_regions: int) -> list[str]:
    """A group's profile is its count in each cell of `keys`. Groups with one profile are listed once.

    Each cell is given the first few cells of its group, so that GROUP BY can merge whole groups. No
    aggregate of lists or text would run everywhere.
    """
    listed = ", ".join(keys)
    window = (
        f"OVER (PARTITION BY luckybox_group ORDER BY {listed} "
        "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"
    )
    packed = f"n * {n_regions} + box"
    if "runner_up" in keys:
        packed = f"({packed}) * {n_regions} + runner_up"
    marks = {
        "n_cells": f"COUNT(*) {window}",
        "unmerged": f"CASE WHEN COUNT(*) {window} > {_MERGED_CELLS} THEN luckybox_group END",
    }
    for place in range(1, _MERGED_CELLS + 1):
        marks[f"count{place}"] = f"NTH_VALUE({packed}, {place}) {window}"
        marks[f"label{place}"] = f"NTH_VALUE(label, {place}) {window}"
    profile = ", ".join(marks)
    return [
        f"SELECT {stamps}, DENSE_RANK() OVER (ORDER BY {profile}) AS profile,",
        f"COUNT(*) AS repeats, {listed}, n, SUM(n * COUNT(*)) OVER () AS total",
        f"FROM (SELECT {listed}, n,",
        ",\n".join(f"  {value} AS {name}" for name, value in marks.items()),
        f"FROM (SELECT luckybox_group, {listed}, COUNT(*) AS n",
        *decided,
        f"GROUP BY luckybox_group, {listed}) AS counted) AS marked",
        f"GROUP BY {profile}, {listed}, n",
    ]
