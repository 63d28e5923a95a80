"""Notice a table that some rules were made on, when it comes back as "fresh" rows.

A glimpse knows the table itself, also with rows appended. A sketch knows its rows wherever they have moved.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from luckybox import bounds
from luckybox.files.fetching import fetch
from luckybox.files.reader import Reader
from luckybox.rules import Multibox
from luckybox.rules.provenance import Sketch
from luckybox.table import Column, Dataset, Numbers
from luckybox.table.hashing import ODD, by_value, row_hashes
from luckybox.table.screening import is_row_id
from luckybox.table.shuffle import GLIMPSED_ROWS, fingerprint, first_rows, has_fingerprint

ShortHashes = NDArray[np.uint32]

_WIDTHS = (8, 16, 32, 64)
_MANY_VALUES = 20
_BATCH_ROWS = 1 << 20
_DOUBT = 1e-4


def as_seen(rules: Multibox, data: Dataset) -> Multibox:
    """`rules`, remembering `data`."""
    few = data.take(first_rows(data.n_rows, GLIMPSED_ROWS))
    return _remembering(rules, data.n_rows, few, islice(_column_marks(data), 1))


def as_seen_file(rules: Multibox, reader: Reader) -> Multibox:
    """`rules`, remembering the whole of a file that they were made on a sample of."""
    return _remembering(rules, reader.n_labelled, _few_of_file(reader))


def has_seen(rules: Multibox, data: Dataset) -> bool:
    """Also where the table has since grown, been cut or sorted, or gained a column."""
    seen = rules.origin.seen
    same_size = any(mark.startswith(f"{data.n_rows}:") for mark in seen)
    return (
        _begins_as_seen(seen, data.n_rows, data.take)
        or (same_size and any(mark in seen for mark in _column_marks(data)))
        or any(
            _shares_rows(sketch, [_hashes(data.table.select(sketch.columns), data.n_rows)], data.n_rows)
            for sketch in _usable(rules, data.table.names)
        )
    )


def has_seen_file(rules: Multibox, reader: Reader) -> bool:
    """`has_seen`, without holding the file in memory."""
    take = partial(reader.columns_at, names=reader.names)
    return _begins_as_seen(rules.origin.seen, reader.n_labelled, take) or any(
        reader.run(partial(_file_shares_rows, sketch, reader)) for sketch in _usable(rules, reader.names)
    )


@lru_cache(maxsize=1)  # the studio asks at every edit
def _few_of_file(reader: Reader) -> Dataset:
    few = reader.columns_at(first_rows(reader.n_labelled, GLIMPSED_ROWS), reader.names)
    return replace(few, left_out=frozenset(reader.left_out))


def _remembering(rules: Multibox, n_rows: int, few: Dataset, marks: Iterable[str] = ()) -> Multibox:
    origin, glimpse = rules.origin, f"{n_rows}:{fingerprint(_cells_of(few))[:12]}"
    if glimpse in origin.seen and origin.sketches:
        return rules
    return rules.with_origin(
        seen=tuple(dict.fromkeys([*origin.seen, glimpse, *marks])),
        sketches=tuple(dict.fromkeys([*origin.sketches, _sketch(few)])),
    )


def _begins_as_seen(seen: Iterable[str], n_rows: int, take: Callable[[NDArray[np.intp]], Dataset]) -> bool:
    for size, _, stored in (mark.partition(":") for mark in seen):
        if len(stored) == 12 and size.isdecimal() and 0 < int(size) <= n_rows:
            few = take(first_rows(int(size), GLIMPSED_ROWS))
            if has_fingerprint(_cells_of(few), stored):
                return True
    return False


def _cells_of(data: Dataset) -> Dataset:
    return Dataset(data.table, data.labels, amount=data.amount)


def _column_marks(data: Dataset) -> Iterator[str]:
    """Sums over the rows, of a hash of the label and one column that is too varied to agree by chance.

    They know a sorted table even if it has lost other columns, or all its rows have copies.
    """
    rows = first_rows(data.n_rows, GLIMPSED_ROWS)
    for column in data.table:
        if isinstance(column, Numbers) and len(np.unique(column.values[rows])) >= _MANY_VALUES:
            hashes = np.fmax(column.values, -np.inf).view(np.uint64)  # all NaNs alike
            hashes *= ODD
            hashes >>= np.uint64(32)
            hashes *= (data.labels.codes + 1).view(np.uint32)
            if data.amount is not None:  # a grid of settings may come again with new results
                hashes *= row_hashes([data.amount], data.n_rows)
            yield f"{data.n_rows}:{int(hashes.sum()):016x}"


def _sketch(few: Dataset) -> Sketch:
    """Over the most varied columns, and only as many as tell rows apart, since any might be dropped."""
    held = (each if isinstance(each, Numbers) else each.compact() for each in few.features)
    described = (each for each in held if not is_row_id(each))  # a new table numbers its rows anew
    columns = sorted(islice(described, _WIDTHS[-1]), key=lambda each: -len(np.unique(by_value(each).values)))
    for width in _WIDTHS:
        hashes = _hashes(columns[:width], few.n_rows)
        if len(np.unique(hashes)) >= 0.95 * few.n_rows:
            break
    return Sketch(tuple(column.name for column in columns[:width]), tuple(sorted(hashes.tolist())))


def _usable(rules: Multibox, names: Sequence[str]) -> list[Sketch]:
    return [each for each in rules.origin.sketches if each.columns and set(each.columns) <= set(names)]


def _shares_rows(sketch: Sketch, batches: Iterable[ShortHashes], n_rows: int) -> bool:
    """Whether the sketch's rows are among these, far more often than rows are equal by chance.

    Pool both, and take the values that occur exactly twice. If the new rows are further draws from the same
    source, each such pair is a random pair of the pool, so we know how many should have a row from each side.
    """
    known = np.sort(np.array(sketch.hashes).astype(np.uint32))
    n_slices = 1 + n_rows // (4 * _BATCH_ROWS)  # pairs among many new rows are counted in a slice of them
    kept = [batch[(batch % n_slices == 0) | np.isin(batch, known)] for batch in batches]
    values, counts = np.unique(np.concatenate([known, *kept]), return_counts=True)
    paired = values[counts == 2]
    n_known = known.searchsorted(paired, "right") - known.searchsorted(paired)
    among_new, across, among_known = np.bincount(n_known, minlength=3).tolist()
    n_pairs = among_new * n_slices + across + among_known
    chance = 2 * len(known) * n_rows / (len(known) + n_rows) ** 2
    # Twice the chance odds leaves room for a source that has drifted.
    is_material = across * (1 - chance) > 2 * chance * (n_pairs - across)
    return is_material and bounds.lower(across, n_pairs, _DOUBT) > chance


def _hashes(columns: Iterable[Column], n_rows: int) -> ShortHashes:
    """Numbers are rounded to float32, since a trip through another program may change their last digits."""
    with np.errstate(over="ignore"):
        rounded = (
            replace(each, values=each.values.astype(np.float32).astype(np.float64) + 0.0)
            if type(each) is Numbers
            else by_value(each)
            for each in columns
        )
        return (row_hashes(rounded, n_rows) >> np.uint64(32)).astype(np.uint32)


def _file_shares_rows(sketch: Sketch, reader: Reader) -> bool:
    """The columns are set aside where they can spill to disk, so that the file is parsed only once."""
    database, names = reader.source.database, sketch.columns
    query = f"SELECT place, {', '.join(reader.source.aliases[name] for name in names)}"
    database.execute(f"CREATE OR REPLACE TABLE sketched AS {query} FROM {reader.labelled_rows()}")
    firsts = range(0, reader.n_labelled, _BATCH_ROWS)
    parts = (f"(FROM sketched WHERE place >= {first} AND place < {first + _BATCH_ROWS})" for first in firsts)
    batches = (fetch(reader.settler, names, {}, part)[0] for part in parts)
    is_shared = _shares_rows(sketch, (_hashes(each, len(each[0])) for each in batches), reader.n_labelled)
    database.execute("DROP TABLE sketched")
    return is_shared
