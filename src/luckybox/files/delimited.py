"""CSV and its kin: the encoding, the separator, and which row is the header."""

import codecs
import csv
import gzip
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from luckybox.errors import InputError
from luckybox.table.database import file_literal, literal, struct
from luckybox.table.frames import check_column_count
from luckybox.table.read_options import ReadOptions
from luckybox.table.screening import listing

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

NOT_UTF8 = "it is not UTF-8 text; name its encoding, such as --encoding cp1252 or --encoding utf-16"
looks_like_number = re.compile(r"\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*").fullmatch

_DIALECT = """header = false, quote = '"', escape = '"', comment = '', hive_partitioning = false"""
_HEAD_CHARACTERS = 1 << 21
_HEAD_ROWS = 40
_REMEMBERED_NAMES = 8
_USUAL_SEPARATORS = ",;|\t"
_SPACES_ONLY = re.compile(r"\n +\r?\n")


@dataclass(frozen=True)
class Layout:
    header: list[str]
    separator: str
    scan: str
    """SQL for the rows below the header, as text in the columns c0, c1, ..."""
    characters_per_row: float
    notes: list[str]
    options: ReadOptions
    """Those given, and the remembered ones that suit this file."""


def layout(
    database: "DuckDBPyConnection", path: Path, options: ReadOptions, remembered: ReadOptions, scratch: Path
) -> Layout:
    """How a delimited file is laid out. DuckDB finds the separator and reads the rows, strictly."""
    if not options.encoding and remembered.encoding and _suits(remembered.encoding, path):
        options = replace(options, encoding=remembered.encoding)
    with _open(path, options.encoding) as file:
        head = file.read(_HEAD_CHARACTERS).removeprefix("\ufeff")
        uneven = isinstance(file.newlines, tuple) or _SPACES_ONLY.search(head)
    if not head.strip():
        raise InputError(f"The table {path.name} is empty.")
    if "\0" in head[:4]:
        raise InputError(f"Cannot read {path.name}: {NOT_UTF8}.")
    check_column_count(
        1 + max(map(head.splitlines()[0].count, _USUAL_SEPARATORS))
    )  # before the sniffer chokes on it
    csv.field_size_limit(max(csv.field_size_limit(), _HEAD_CHARACTERS))
    if not options.separator and remembered.separator and _splits_best(remembered.separator, head):
        options = replace(options, separator=remembered.separator)
    separator = options.separator or _sniff(database, head, scratch / "head.csv")
    if options.encoding or uneven:  # DuckDB reads only UTF-8, with one kind of line end
        with _open(path, options.encoding) as file:
            rows = csv.reader(file, delimiter=separator, strict=True, skipinitialspace=separator == " ")
            path = write_rows(rows, scratch / "rewritten.csv", separator)
    leading = _leading_rows(head, separator, options.header_row or remembered.header_row or 0)
    if not options.header_row:
        options = replace(options, header_row=_row_naming(remembered.header_names, leading))
    header_row = options.header_row or _find_header(leading) + 1
    if header_row > len(leading) or not (header := leading[header_row - 1]):
        raise InputError(f"Row {header_row} is empty, so it is not the header; check --header-row.")
    check_column_count(len(header))
    columns = struct({f"c{place}": "VARCHAR" for place in range(len(header))})
    scan = (
        f"read_csv({file_literal(path)}, auto_detect = false, delim = {literal(separator)}, {_DIALECT}, "
        f"skip = {header_row}, columns = {columns}, allow_quoted_nulls = false, "
        f"compression = '{'gzip' if _is_gzip(path) else 'none'}', parallel = {_ends_in_short_line(path)})"
    )
    if options.header_row:
        options = replace(options, header_names=[cell for cell in header if cell.strip()][:_REMEMBERED_NAMES])
    notes = [] if options.header_row else _doubts(header, header_row)
    n_lines = max(1, head.count("\n"), head.count("\r"))
    return Layout(header, separator, scan, len(head) / n_lines, notes, options)


def write_rows(rows: Iterable[Sequence[str]], path: Path, separator: str = ",") -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            [] if len(row) == 1 and row[0].isspace() else row for row in rows
        )
    return path


def _open(path: Path, encoding: str | None) -> TextIO:
    opener: Any = gzip.open if _is_gzip(path) else open
    try:
        return opener(path, "rt", encoding=encoding or "utf-8-sig", newline="")
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}; try cp1252, latin-1 or utf-16.") from None


def _suits(encoding: str, path: Path) -> bool:
    """Whether to read a later file in a remembered encoding. Other text is hardly ever valid UTF-8."""
    if codecs.lookup(encoding).name.startswith("utf-8"):
        return True
    try:
        with _open(path, None) as file:
            is_utf16 = "\0" in file.read(4)
            while file.read(_HEAD_CHARACTERS):
                pass
    except UnicodeError:
        return True
    return is_utf16


def _leading_rows(head: str, separator: str, n_above: int = 0) -> list[list[str]]:
    rows = csv.reader(StringIO(head, newline=""), delimiter=separator, skipinitialspace=separator == " ")
    return list(islice(rows, max(_HEAD_ROWS, n_above)))


def _splits_best(separator: str, head: str) -> bool:
    """Whether no usual separator cuts more rows into one number of cells."""

    def n_even(candidate: str) -> int:
        widths = Counter(len(row) for row in _leading_rows(head, candidate) if len(row) > 1)
        return max(widths.values(), default=0)

    return n_even(separator) >= max(1, *map(n_even, _USUAL_SEPARATORS))


def _row_naming(names: Sequence[str], rows: list[list[str]]) -> int | None:
    """The number of the first row that has the most of `names`, if that is over half of them."""
    shared = [len(set(names).intersection(row)) for row in rows]
    return shared.index(max(shared)) + 1 if 2 * max(shared) > len(set(names)) else None


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _ends_in_short_line(path: Path) -> bool:
    """DuckDB's parallel reader drops a last line of over 32 MB without a word. Its serial one refuses it."""
    with path.open("rb") as file:
        start = file.seek(max(0, path.stat().st_size - _HEAD_CHARACTERS))
        return not _is_gzip(path) and (not start or b"\n" in file.read(_HEAD_CHARACTERS // 2))


def _sniff(database: "DuckDBPyConnection", head: str, scratch: Path) -> str:
    # DuckDB's sniffer is slow on wide tables, and a few rows tell it as much as many.
    scratch.write_text("".join(islice(StringIO(head, newline=None), 5 * _HEAD_ROWS)), encoding="utf-8")
    lenient = "all_varchar = true, null_padding = true, ignore_errors = true"
    query = f"SELECT Delimiter FROM sniff_csv({file_literal(scratch)}, {_DIALECT}, {lenient})"
    separator = database.execute(query).fetchall()[0][0]
    return separator if separator in head else ","  # it names any at all where none gives whole rows


def _find_header(rows: list[list[str]]) -> int:
    """The first row that names the most columns. A title names fewer, padded with separators or not."""
    filled = [{(place, cell) for place, cell in enumerate(row) if cell.strip()} for row in rows]
    used = sorted({place for cells in filled for place, _ in cells})
    wide = [index for index, cells in enumerate(filled) if 2 * len(cells) > len(used)]
    first = wide[0] if wide else max(range(len(rows)), key=lambda index: len(filled[index]))
    candidates = [first]
    for index in wide[1:]:
        # Data gives itself away by a number, or by a cell that comes again further down its column.
        recurs = any(filled[index] & cells for cells in filled[index + 1 :])
        if not (recurs or any(map(looks_like_number, rows[index]))):
            candidates.append(index)
        elif len(filled[index]) > len(filled[first]):
            break
    # An index has no name, so the first column does not count.
    return max(candidates, key=lambda index: sum(place > used[0] for place, _ in filled[index]))


def _doubts(header: list[str], header_row: int) -> list[str]:
    if 2 * sum(bool(looks_like_number(cell)) for cell in header) > len(header):
        return [f"Row {header_row} ({listing(header, 3)}) is taken as the header; if it is data, add one."]
    return [f"The header is taken to be row {header_row}; --header-row names another."] * (header_row > 1)
