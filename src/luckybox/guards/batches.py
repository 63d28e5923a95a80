"""Which rows of a batch a watch has been fed before. Counting a row twice would raise false alarms."""

from hashlib import sha256

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, NonNegativeInt

from luckybox import bounds
from luckybox.dependence.doubts import row_hashes
from luckybox.table import Categories, Column, Dataset, Numbers
from luckybox.versioned_json import Stored

Hashes = NDArray[np.uint64]

_MOST_ROWS_KEPT = 4_000_000  # 43 MB of the file
_MOST_TWINS = 0.01
_DOUBT = 1e-3


class Batches(Stored):
    """What has been fed so far."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    names: list[str] = Field(default_factory=list)
    last_length: NonNegativeInt = 0
    """The rows of the last table, in case the next one is the same log grown longer."""
    rows: bytes = b""
    """Hashes of the latest rows counted, labels aside."""

    def add(self, data: Dataset) -> NDArray[np.bool_]:
        """Record a batch, and say which of its rows are new."""
        hashes = row_hashes(map(_by_value, sorted(data.table, key=lambda each: each.name)), data.n_rows)
        labelled = hashes ^ row_hashes([_by_value(data.labels)], data.n_rows)
        if (name := _name(labelled)) in self.names:
            return np.zeros(data.n_rows, dtype=np.bool_)
        earlier = np.frombuffer(self.rows, "<u8", len(self.rows) // 8)
        if self.names[-1:] == [_name(labelled[: self.last_length])]:
            new = np.arange(data.n_rows) >= self.last_length
        else:
            new = ~_repeats(hashes, earlier)
        if new.any():
            self.names.append(name)
            self.last_length = data.n_rows
            kept = np.concatenate([earlier, hashes[new]])[-_MOST_ROWS_KEPT:]
            self.rows = kept.astype("<u8").tobytes()
        return new


def _repeats(hashes: Hashes, earlier: Hashes) -> NDArray[np.bool_]:
    """Rows that are equal by chance are separate draws, and must all count.

    A new row matches an earlier one about as often as an earlier row has a twin. Matches are taken for
    repeats only where twins are rare and matches are more common beyond doubt.
    """
    distinct, sizes = np.unique(earlier, return_counts=True)
    twins, matched = int(sizes[sizes > 1].sum()), np.isin(hashes, distinct)
    by_chance = bounds.upper(twins, len(earlier), _DOUBT)
    telling = twins <= _MOST_TWINS * len(earlier)
    return matched & (telling and bounds.lower(int(matched.sum()), len(hashes), _DOUBT) > by_chance)


def _by_value(column: Column) -> Column:
    """A category's code depends on what else its batch holds, so it is named by its text."""
    if not isinstance(column, Categories):
        return column
    names = [int.from_bytes(sha256(ascii(level).encode()).digest()[:6]) for level in column.levels]
    return Numbers(column.name, np.array([*names, np.nan])[column.codes])


def _name(hashes: Hashes) -> str:
    """The same in any order of the rows."""
    return sha256(np.sort(hashes).astype("<u8").data).hexdigest()[:32]
