"""Where the table is in a CSV file or a workbook: its encoding, separator, sheet, header and totals."""

import codecs
import csv
import gzip
import mmap
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from io import StringIO
from itertools import chain, islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from luckybox.errors import InputError, unknown
from luckybox.table.database import connect, file_literal, literal, struct
from luckybox.table.frames import check_column_count
from luckybox.table.read_options import ReadOptions
from luckybox.table.screening import listing

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from luckybox.files.clean import CleanCells

NOT_UTF8 = "it is not UTF-8 text; name its encoding, such as --encoding cp1252 or --encoding utf-16"
looks_like_number = re.compile(r"\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*").fullmatch

_DIALECT = """header = false, quote = '"', escape = '"', comment = '', hive_partitioning = false"""
_HEAD_CHARACTERS = 1 << 21
_HEAD_ROWS = 40
_MOST_UNZIPPED = 1 << 29
_REMEMBERED_NAMES = 8
_SUMMED_COLUMNS = 6
_USUAL_SEPARATORS = ",;|\t"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SPACES_ONLY = re.compile(r"\n +\r?\n")
_spaced_names = re.compile(r'"[^"\n]*"( "[^"\n]*")+\r?\n').match
_names_a_total = re.compile(r"(?i)\s*((grand |sub ?)?tota(l|ls|le|ux)|sum|summe|gesamt)\s*:?\s*").fullmatch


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
    path: Path
    """The file, or its copy in UTF-8."""
    is_plain: bool
    """Whether it starts with its header, and has several columns and a usual separator."""
    whole: str
    """All of a short file."""

    def clean_cells(self) -> "CleanCells | None":
        """All rows by the quick pass, if it can read them."""
        if not self.is_plain or not (text := self.whole.encode() or _bytes_of(self.path)):
            return None
        from luckybox.files.clean import CleanCells

        return CleanCells.read(text, self.path, self.separator, len(self.header))


def layout(path: Path, options: ReadOptions, remembered: ReadOptions, scratch: Path) -> Layout:
    """How a delimited file is laid out. DuckDB finds the separator and reads the rows, strictly."""
    if not options.encoding and remembered.encoding and _suits(remembered.encoding, path):
        options = replace(options, encoding=remembered.encoding)
    with _open(path, options.encoding) as file:
        head = file.read(_HEAD_CHARACTERS).removeprefix("\ufeff")
        uneven = isinstance(file.newlines, tuple) or _SPACES_ONLY.search(head)
        is_short = len(head) < _HEAD_CHARACTERS - 1
    if not head.strip():
        raise InputError(f"The table {path.name} is empty.")
    if "\0" in head[:4]:
        raise InputError(f"Cannot read {path.name}: {NOT_UTF8}.")
    n_separators = max(map(_first_line(head).count, _USUAL_SEPARATORS))
    check_column_count(1 + n_separators)  # before the sniffer chokes on it
    csv.field_size_limit(max(csv.field_size_limit(), _HEAD_CHARACTERS))
    if not options.separator and remembered.separator and _splits_best(remembered.separator, head):
        options = replace(options, separator=remembered.separator)
    separator = options.separator or _sniff(head, scratch / "head.csv")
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
    notes = [] if options.header_row else _doubts(header, header_row)
    # With bare commas, one cell too many is as likely a decimal comma.
    if (separator == "\t" or head.startswith('"')) and _has_row_names(header, leading[header_row:]):
        header = ["", *header]
        notes.append("The header is one cell short, so the first column is taken for row names, as R writes.")
    check_column_count(len(header))
    columns = struct({f"c{place}": "VARCHAR" for place in range(len(header))})
    scan = (
        f"read_csv({file_literal(path)}, auto_detect = false, delim = {literal(separator)}, {_DIALECT}, "
        f"skip = {header_row}, columns = {columns}, allow_quoted_nulls = false, "
        f"compression = '{'gzip' if _is_gzip(path) else 'none'}', parallel = {_ends_in_short_line(path)})"
    )
    if options.header_row:
        options = replace(options, header_names=[cell for cell in header if cell.strip()][:_REMEMBERED_NAMES])
    n_lines = max(1, head.count("\n"), head.count("\r"))
    is_plain = header_row == 1 and len(header) > 1 and separator in _USUAL_SEPARATORS
    whole = head if is_short and not (options.encoding or uneven) else ""
    return Layout(header, separator, scan, len(head) / n_lines, notes, options, path, is_plain, whole)


def write_rows(rows: Iterable[Sequence[str]], path: Path, separator: str = ",") -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            [] if len(row) == 1 and row[0].isspace() else row for row in rows
        )
    return path


def joined(parts: Iterable[Path], path: Path) -> Path:
    """One file from parts that each begin with the same header, as Spark and Dask write them."""
    header = b""
    with path.open("wb") as whole:
        for part in parts:
            with gzip.open(part) if _is_gzip(part) else part.open("rb") as file:
                first = file.readline()
                if header and first and first.rstrip() != header.rstrip():
                    raise InputError(f"{part} does not begin with the header of the files before it.")
                if not header:
                    header = first
                    whole.write(header if header.endswith(b"\n") or not header else header + b"\n")
                last = b"\n"
                while block := file.read(_HEAD_CHARACTERS):
                    whole.write(last := block)
                if not last.endswith(b"\n"):
                    whole.write(b"\n")
    return path


def _open(path: Path, encoding: str | None) -> TextIO:
    opener: Any = gzip.open if _is_gzip(path) else open
    try:
        return opener(path, "rt", encoding=encoding or "utf-8-sig", newline="")
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}; try cp1252, latin-1 or utf-16.") from None


def _bytes_of(path: Path) -> bytes | mmap.mmap:
    """Nothing for a zipped file that is damaged or huge: DuckDB names the fault, or spills to disk."""
    if not _is_gzip(path):
        with path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as zipped:
        if len(text := zipped.read(_MOST_UNZIPPED)) < _MOST_UNZIPPED:
            return text
    return b""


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


def _lines(head: str) -> Iterator[str]:
    return (line[0] for line in _LINE.finditer(head))


def _first_line(head: str) -> str:
    return next(_lines(head))


def _leading_rows(head: str, separator: str, n_above: int = 0) -> list[list[str]]:
    rows = csv.reader(_lines(head), delimiter=separator, skipinitialspace=separator == " ")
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


def _sniff(head: str, scratch: Path) -> str:
    if _spaced_names(head):  # R's write.table; the sniffer never tries a space
        return " "
    in_header = [each for each in _USUAL_SEPARATORS if each in _first_line(head)]
    if len(in_header) == 1:
        widths = {len(row) for row in _leading_rows(head, in_header[0]) if row}
        if len(widths) == 1 < min(widths):
            return in_header[0]
    # DuckDB's sniffer is slow on wide tables, and a few rows tell it as much as many.
    scratch.write_text("".join(islice(StringIO(head, newline=None), 5 * _HEAD_ROWS)), encoding="utf-8")
    lenient = "all_varchar = true, null_padding = true, ignore_errors = true"
    query = f"SELECT Delimiter FROM sniff_csv({file_literal(scratch)}, {_DIALECT}, {lenient})"
    with connect() as database:
        separator = database.execute(query).fetchall()[0][0]
    return separator if separator in head else ","  # it names any at all where none gives whole rows


def _find_header(rows: list[list[str]]) -> int:
    """The first row that names the most columns. A title names fewer, padded with separators or not."""
    if all(map(str.strip, rows[0])) and len(rows[0]) == max(map(len, rows)):
        return 0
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


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """Whether each row starts with a name of its own. A separator that ends every line is no sign of that."""
    rows = list(filter(None, rows))
    return (
        len(rows) > 1
        and all(len(row) == len(header) + 1 for row in rows)
        and len({row[0] for row in rows}) == len(rows)
        and any(row[-1].strip() for row in rows)
    )


def _doubts(header: list[str], header_row: int) -> list[str]:
    if 2 * sum(bool(looks_like_number(cell)) for cell in header) > len(header):
        return [f"Row {header_row} ({listing(header, 3)}) is taken as the header; if it is data, add one."]
    if header_row > 1:
        return [f"The header is taken to be row {header_row}; --header-row names another."]
    return []


def settle_totals(
    database: "DuckDBPyConnection", n_columns: int, given: str | None, remembered: str | None
) -> list[str]:
    """Drop or keep the last row of the table `raw`, and never guess if it looks like totals. Gives notes.

    A later file may have no totals, so a `remembered` choice drops only a row that shows some sign of it.
    """
    aliases = [f"c{place}" for place in range(n_columns)]
    last = database.sql(
        f"SELECT rowid, * FROM raw WHERE rowid >= (SELECT max(rowid) - 1000 FROM raw) "
        f"AND trim(concat({', '.join(aliases)})) <> '' ORDER BY rowid DESC LIMIT 1"
    ).fetchall()
    if not last or given == "keep":
        return []
    place, *cells = last[0]
    present = {alias: cell for alias, cell in zip(aliases, cells, strict=True) if cell and cell.strip()}
    row = f"The last row ({listing(present.values(), 3)})"
    query = f"SELECT {_evidence(present)} FROM raw WHERE rowid < {place} LIMIT 1"
    evidence = sum(found or 0 for (found,) in database.sql(query).fetchall())
    if given == "drop" or (remembered == "drop" and evidence >= 1):
        database.execute(f"DELETE FROM raw WHERE rowid >= {place}")
        return [f"{row} was dropped as a row of totals."]
    if evidence >= 2 and remembered == "keep":
        return [f"{row} looks like a row of totals, and is kept; --totals drop leaves it out."]
    if evidence >= 2:
        raise InputError(
            f"{row} looks like a row of totals; say --totals drop, or --totals keep if it is data."
        )
    return []


def may_end_in_totals(cells: "CleanCells") -> bool:
    """False only where `settle_totals` would find too little evidence to ask."""
    last = {
        alias: cell for alias, (cell,) in cells.rows(cells.n_rows - 1, 1).items() if cell and cell.strip()
    }
    if not last or any(map(_names_a_total, last.values())):
        return True
    n_sums = 0
    for alias in islice((alias for alias in last if looks_like_number(last[alias])), _SUMMED_COLUMNS):
        values = cells.numbers(alias)
        with np.errstate(all="ignore"):
            n_sums += values is None or bool(abs(np.nansum(values[:-1]) / values[-1] - 1) < 1e-5)
    return n_sums >= 2


def _evidence(cells: dict[str, str]) -> str:
    """SQL on the rows above. A word like Total counts 2, and a sum 1: one column may add up by chance."""
    words = [
        f"2 * (count_if({alias} = {literal(cell)}) = 0)::INT"
        for alias, cell in cells.items()
        if _names_a_total(cell)
    ]
    sums = [
        f"coalesce(abs(sum({_number(alias)}) / {_number(literal(cell))} - 1) < 1e-6 "
        f"AND count_if({_number(alias)} <> 0) > 2, false)::INT"
        for alias, cell in cells.items()
        if looks_like_number(cell)
    ]
    return " + ".join(["0", *words, *sums[:_SUMMED_COLUMNS]])


def _number(cell: str) -> str:
    return f"try_cast(replace({cell}, ',', '.') AS DOUBLE)"


def sheet_rows(
    path: Path, options: ReadOptions, remembered: ReadOptions
) -> tuple[Iterator[list[str]], list[str], ReadOptions]:
    """The cells of one sheet as text, notes on the choice of sheet, and the options in force."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if not options.sheet and remembered.sheet in names:
                options = replace(options, sheet=remembered.sheet)
            if options.sheet not in (None, *names):
                raise unknown("sheet", str(options.sheet), names)
            has_merges = path.suffix.lower() != ".ods"
            chosen = [options.sheet] if options.sheet else names
            sheets = (book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in chosen)
            sheet = next((each for each in sheets if each.height), None)
            if sheet is None:
                raise InputError(f"The table {path.name} is empty.")
            above, left = sheet.start or (0, 0)
            rows = sheet.to_python()
            # A cell merged down over several rows is the value of each.
            for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
                if top >= above and 0 <= column - left < sheet.width:
                    for row in rows[top - above + 1 : bottom - above + 1]:
                        row[column - left] = rows[top - above][column - left]
    except CalamineError as error:
        raise InputError(f"Cannot read {path.name} as a workbook ({error}); save it again.") from None
    others = [name for name in names if name != sheet.name and not options.sheet]
    notes = [f"Read sheet {sheet.name!r}; --sheet chooses another: {listing(others)}."] if others else []
    decimal = options.decimal or "."
    texts = ([_as_text(cell, decimal) for cell in row] for row in chain(repeat((), above), rows))
    return texts, notes, options


def _as_text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell)
