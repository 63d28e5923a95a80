"""A quick way to clear a huge table of the suspicion that its rows are copied or grouped.

A random sample would read every column. A slice by hash reads just one or a few, and since equal values
fall in the same slice, it holds every twin of each row in it, wherever in the table they lie.
"""

from collections.abc import Sequence
from typing import Any

from luckybox.dependence.entities import are_addresses, fewest_ids
from luckybox.dependence.survey import TOLERATED_TWINS
from luckybox.files.cell_formats import UNREADABLE
from luckybox.files.reader import Reader
from luckybox.files.source import Source
from luckybox.table.screening import ID_NAME, ROW_NUMBER_NAME

_SLICE_ROWS = 500_000
_HEAD_ROWS = 8192
_MANY_VALUES = 40
_MOST_GLANCED, _MOST_KEYS = 50, 4


def is_cleared(reader: Reader, n_labelled: int) -> bool:
    """True if rows have next to no twins and share no ID. False means only that a sample must tell."""
    source, form = reader.source, reader.settler.form
    names = [name for name in reader.names if form(name) is not UNREADABLE]
    if not names:
        return False
    # Any column that might be an ID must be looked at. Of the rest, a few are enough to tell rows apart.
    names = [
        name
        for place, name in enumerate(names)
        if place < _MOST_GLANCED or ID_NAME.search(name) or form(name).kind == "text"
    ]
    texts = [name for name in names if form(name).kind == "text"]
    variety = _at_the_top(source, "count(DISTINCT {})", names)
    n_filled = _at_the_top(source, "count({})", texts)
    values = _at_the_top(source, "list_sort(list_distinct(list({}::VARCHAR)))[:100]", texts)
    named = [name for name in names if ID_NAME.search(name) or are_addresses(values.get(name, ()))]
    # The top of a column that is mostly empty there says nothing of how many values it has.
    varied = [name for name in texts if variety[name] > _MANY_VALUES or 2 * n_filled[name] < _HEAD_ROWS]
    ids = dict.fromkeys([*named, *varied])
    for name in ids:
        are_alone, n_values = _slice(reader, [name], n_labelled)
        if not are_alone and (name in named or 2 * n_values > fewest_ids(n_labelled)):
            return False
    # Rows that differ in some columns are no copies, so those likeliest to differ are tried first.
    keys = [name for name in names if not (name in ids or name in reader.left_out)]
    keys = [name for name in keys if not ROW_NUMBER_NAME.fullmatch(name)]
    keys.sort(key=lambda name: (variety[name], source.types[name] == "DOUBLE"), reverse=True)
    if not keys:
        return False
    tries = [keys[:1]] * (variety[keys[0]] == _HEAD_ROWS) + [keys[:_MOST_KEYS]]
    return any(_slice(reader, each, n_labelled)[0] for each in tries)


def _at_the_top(source: Source, aggregate: str, names: Sequence[str]) -> dict[str, Any]:
    """For each column, the SQL `aggregate` of its first rows."""
    if not names:
        return {}
    listed = ", ".join(aggregate.format(source.aliases[name]) for name in names)
    (row,) = source.database.execute(f"SELECT {listed} FROM (FROM raw LIMIT {_HEAD_ROWS})").fetchall()
    return dict(zip(names, row, strict=True))


def _slice(reader: Reader, keys: Sequence[str], n_labelled: int) -> tuple[bool, int]:
    """Whether rows are all but unique in `keys`, and about how many values those take."""
    source = reader.source
    n_slices = 1 << (n_labelled // _SLICE_ROWS).bit_length()
    key = f"hash({', '.join(source.aliases[name] for name in keys)})"
    sizes = f"SELECT count(*) AS n FROM raw WHERE {key} & {n_slices - 1} = 0 GROUP BY {key}"
    query = f"SELECT count(*), coalesce(sum(n), 0), coalesce(sum(n * (n - 1)), 0) FROM ({sizes})"
    ((n_values, n_rows, n_twins),) = source.database.execute(query).fetchall()
    # A value that fills many rows is likely to miss the slice, which is then short of its share.
    share = (source.n_rows if source.is_typed else n_labelled) / n_slices
    is_whole = n_rows > share - 3 * share**0.5
    # Every twin is charged to the labelled rows, so that rows with no label cannot thin them out.
    return is_whole and n_twins * n_slices < TOLERATED_TWINS / 2 * n_labelled, n_values * n_slices
