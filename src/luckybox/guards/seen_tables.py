"""Notice a table that some rules were made on, when it comes back as "fresh" rows."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from luckybox.files.reader import Reader
from luckybox.rules import Multibox
from luckybox.table import Dataset, Numbers
from luckybox.table.shuffle import first_rows, glimpse

_GLANCE, _MANY_VALUES = 256, 20
_ODD = np.uint64(0x9E3779B97F4A7C15)


def as_seen(rules: Multibox, data: Dataset) -> Multibox:
    """`rules`, remembering `data`."""
    seen, mark = rules.origin.seen, glimpse(data)
    if mark in seen:
        return rules
    return rules.with_origin(seen=(*seen, mark, *islice(_column_marks(data), 1)))


def has_seen(rules: Multibox, data: Dataset) -> bool:
    """Also where the rows have been sorted since, or a column added."""
    seen = rules.origin.seen
    same_size = any(mark.startswith(f"{data.n_rows}:") for mark in seen)
    return same_size and (glimpse(data) in seen or any(mark in seen for mark in _column_marks(data)))


def _column_marks(data: Dataset) -> Iterator[str]:
    """Sums over the rows, of a hash of the label and one column that is too varied to agree by chance."""
    rows = first_rows(data.n_rows, _GLANCE)
    for column in data.table:
        if isinstance(column, Numbers) and len(np.unique(column.values[rows])) >= _MANY_VALUES:
            hashes = np.fmax(column.values, -np.inf).view(np.uint64)  # all NaNs alike
            hashes *= _ODD
            hashes >>= np.uint64(32)
            hashes *= (data.labels.codes + 1).view(np.uint32)
            yield f"{data.n_rows}:{int(hashes.sum()):016x}"


def as_seen_file(rules: Multibox, reader: Reader) -> Multibox:
    """`rules`, remembering the whole of a file that they were made on a sample of."""
    return rules.with_origin(seen=tuple(dict.fromkeys((*rules.origin.seen, reader.glimpse()))))


def has_seen_file(rules: Multibox, reader: Reader) -> bool:
    """`has_seen`, without holding the file in memory."""
    return reader.glimpse() in rules.origin.seen
