"""The quick pass: Arrow splits a clean text file into cells, and casts the columns that are plainly written.

It decides nothing and refuses nothing. Wherever Arrow might read something otherwise than the SQL of
`cell_formats` does, the answer is None, and DuckDB reads that column or that file.
"""

import mmap
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute, csv

from luckybox.files.cell_formats import is_missing

_LONG_LINE = 1_000_000
"""DuckDB refuses a line of twice as many bytes."""
_MOST_BYTES = 1 << 31
"""An array of Arrow's holds no more text."""
_BLOCK_A_COLUMN = 1 << 13
_TRUTHS = {"true": 1.0, "false": 0.0}
_QUOTE = ord('"')
_STARTS_WITH_DIGIT = r"^[-+]?\.?\d"
_is_hour_and_colon = re.compile(r"([ T]\d\d:)?").fullmatch

Bytes = bytes | mmap.mmap
Cast = Callable[[pa.ChunkedArray], NDArray[np.float64]]


class CleanCells:
    """The rows below the header, as text. A column is known by its alias: c0, c1, ..."""

    def __init__(self, table: pa.Table) -> None:
        self._table, self._columns = table, dict(zip(table.column_names, table.columns, strict=True))
        self.n_rows: int = table.num_rows

    @classmethod
    def read(cls, text: Bytes, path: Path, separator: str, n_columns: int) -> "CleanCells | None":
        """None unless the file is UTF-8, with even rows, one kind of line end and quotes as in RFC 4180."""
        if not (len(text) < _MOST_BYTES and _has_even_line_ends(text) and _has_short_lines(text)):
            return None
        is_quoted = text.find(b'"') >= 0
        if is_quoted and not _is_well_quoted(text, separator):
            return None
        aliases = [f"c{place}" for place in range(n_columns)]
        # Large blocks suit wide rows. Where a cell may span lines, only a small one catches a long row.
        block = _LONG_LINE if is_quoted else max(_LONG_LINE, _BLOCK_A_COLUMN * n_columns)
        try:
            table = csv.read_csv(
                _opened(text, path),
                csv.ReadOptions(column_names=aliases, block_size=block, use_threads=len(text) > block),
                csv.ParseOptions(delimiter=separator, newlines_in_values=is_quoted),
                csv.ConvertOptions(
                    column_types=dict.fromkeys(aliases, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        return cls(table.slice(1))

    def rows(self, start: int, count: int) -> dict[str, Sequence[str | None]]:
        return {alias: cells.slice(start, count).to_pylist() for alias, cells in self._columns.items()}

    def top(self, count: int) -> "CleanCells":
        return CleanCells(self._table.slice(0, count))

    def ends(self, alias: str) -> list[str | None]:
        """The least and the greatest cell."""
        return list(compute.min_max(self._columns[alias]).as_py().values())

    def numbered(self, alias: str) -> tuple[NDArray[np.int32], list[str]]:
        """For each row an index, or -1, into the distinct cells."""
        codes, distinct = _encoded(self._columns[alias])
        return codes, distinct.to_pylist()

    def numbers(self, alias: str, markers: Collection[str] = ()) -> NDArray[np.float64] | None:
        return self._floats(alias, markers, lambda cells: _values(cells.cast(pa.float64()), np.float64))

    def moments(self, alias: str, markers: Collection[str], zoned: bool) -> NDArray[np.float64] | None:
        """ISO dates and times, in microseconds."""

        def cast(cells: pa.ChunkedArray) -> NDArray[np.float64]:
            moments = cells.cast(pa.timestamp("us", "UTC" if zoned else None))
            hours = compute.binary_slice(cells.cast(pa.binary()), 10, 14).unique().drop_null().to_pylist()
            if not all(_is_hour_and_colon(hour.decode()) for hour in hours):
                raise pa.ArrowInvalid("An hour with no minutes")
            return _values(moments, np.int64)

        return self._floats(alias, markers, cast)

    def booleans(self, alias: str, markers: Collection[str]) -> NDArray[np.float64] | None:
        codes, words = self.numbered(alias)
        values = [np.nan if _is_no_value(word, markers) else _TRUTHS.get(word.lower()) for word in words]
        return None if None in values else np.array([*values, np.nan])[codes]

    def _floats(self, alias: str, markers: Collection[str], cast: Cast) -> NDArray[np.float64] | None:
        for attempt in (cast, lambda cells: _cast_beside_words(cells, markers, cast)):
            try:
                return attempt(self._columns[alias])
            except pa.ArrowInvalid:
                pass
        return None


def _cast_beside_words(cells: pa.ChunkedArray, markers: Collection[str], cast: Cast) -> NDArray[np.float64]:
    """`cast`, for a column that also has words for no value, such as NA."""
    codes, distinct = _encoded(cells)
    is_value = compute.match_substring_regex(distinct, _STARTS_WITH_DIGIT)
    for word in distinct.filter(compute.invert(is_value)).to_pylist():
        if not _is_no_value(word, markers):
            raise pa.ArrowInvalid(word)
    values = np.full(len(distinct) + 1, np.nan)
    values[:-1][_bits(is_value, buffer=1)] = cast(pa.chunked_array([distinct.filter(is_value)]))
    return values[codes]


def _is_no_value(word: str, markers: Collection[str]) -> bool:
    """Python and DuckDB differ on spaces and on letter case beyond ASCII."""
    return word.isascii() and word == word.strip() and (word in markers or bool(is_missing(word)))


def _encoded(cells: pa.ChunkedArray) -> tuple[NDArray[np.int32], pa.Array]:
    encoded = cells.dictionary_encode()
    if not encoded.num_chunks:
        return np.empty(0, np.int32), cells.unique()
    indices = pa.chunked_array([chunk.indices for chunk in encoded.chunks], pa.int32())
    return _values(indices, np.int32, np.int32, -1), encoded.chunks[-1].dictionary


def _values(cells: pa.ChunkedArray, stored: type, wanted: type = np.float64, null: float = np.nan) -> Any:
    """Arrow's own `to_numpy` imports pandas, which takes longer than most files do."""
    values: np.ndarray = np.empty(len(cells), wanted)
    start = 0
    for chunk in filter(len, cells.chunks):
        part = values[start : start + len(chunk)]
        part[:] = np.frombuffer(chunk.buffers()[1], stored, chunk.offset + len(chunk))[chunk.offset :]
        if chunk.null_count:
            part[~_bits(chunk, buffer=0)] = null
        start += len(chunk)
    return values


def _bits(array: pa.Array, buffer: int) -> NDArray[np.bool_]:
    packed = np.frombuffer(array.buffers()[buffer], np.uint8)
    return np.unpackbits(packed, count=array.offset + len(array), bitorder="little")[array.offset :] > 0


def _opened(text: Bytes, path: Path) -> Any:
    """Arrow's threads may outlive Python, so they get no buffer of Python's to release."""
    if isinstance(text, mmap.mmap):
        return pa.OSFile(str(path))
    copy = pa.BufferOutputStream()
    copy.write(text)
    return copy.getvalue()


def _places(text: Bytes, byte: int) -> NDArray[np.intp]:
    codes = np.frombuffer(text, np.uint8)
    starts = range(0, len(codes), _LONG_LINE)
    return np.concatenate(
        [start + np.flatnonzero(codes[start : start + _LONG_LINE] == byte) for start in starts]
    )


def _has_even_line_ends(text: Bytes) -> bool:
    return text.find(b"\r") < 0 or np.array_equal(_places(text, ord("\r")) + 1, _places(text, ord("\n")))


def _has_short_lines(text: Bytes) -> bool:
    starts = range(0, len(text) - _LONG_LINE, _LONG_LINE)
    return all(text.find(b"\n", start, start + _LONG_LINE) >= 0 for start in starts)


def _is_well_quoted(text: Bytes, separator: str) -> bool:
    """Whether every quote opens a cell, closes one, or is doubled within one."""
    codes, quotes = np.frombuffer(text, np.uint8), _places(text, _QUOTE)
    opening, closing = quotes[::2], quotes[1::2]
    may_adjoin = np.isin(np.arange(256), list(f'"\r\n{separator}'.encode()))
    first = 3 if text[:3] == "\ufeff".encode() else 0
    return bool(
        len(opening) == len(closing)
        and may_adjoin[codes[opening[opening > first] - 1]].all()
        and may_adjoin[codes[closing[closing < len(codes) - 1] + 1]].all()
    )
