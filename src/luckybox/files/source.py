"""A file, or a glob of them, as a DuckDB relation called `raw` whose columns are c0, c1, ...

Users' column names never reach a query, so they can be anything, and may differ by letter case alone.
"""

import csv
import os
import re
import shutil
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import chain, repeat
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TYPE_CHECKING, Self
from unicodedata import normalize

from luckybox.errors import InputError
from luckybox.files import delimited
from luckybox.files.table_files import JSON, PARQUET, WORKBOOKS, TableFiles, format_of
from luckybox.table.database import as_relation, connect, errors, file_literal, first_line, literal, struct
from luckybox.table.dataset import Dataset
from luckybox.table.frames import check_column_count
from luckybox.table.preparation import split_names
from luckybox.table.read_options import ReadOptions
from luckybox.table.screening import folded, listing, look_alikes
from luckybox.table.target import find_column

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from luckybox.files.clean import CleanCells

_UNREAD = (".zip", ".7z", ".bz2", ".xz", ".zst", ".feather", ".arrow", ".orc", ".pkl", ".db", ".sqlite")
_JOINED = ({".csv"}, {".tsv"})
_LOADED_CELLS = 20_000_000
"""Text tables up to this size are parsed once and kept. Larger ones are parsed again for each query."""
_KEPT_BYTES = 1 << 29
"""Past this, DuckDB keeps even a table of few cells, since it can spill to disk."""
_GZIP_RATIO = 4
_HEAD_CELLS = 50_000
_shows_decimal_mark = re.compile(r" *-?(?:[0-9.]+(?=,)|[0-9,]+(?=[.]))([.,])(?:\d\d?|\d{4,}) *").fullmatch
_day_and_month = re.compile(r" *(\d\d?)[-/.](\d\d?)[-/.]\d{4}\b").match
_PARTITION_TYPES = {
    "BIGINT": re.compile(r"0|-?[1-9][0-9]{0,17}").fullmatch,
    "DATE": re.compile(r"\d{4}-\d\d?-\d\d?").fullmatch,
}
_NO_ROOM = re.compile("No space left on device|Disk quota exceeded|File too large|not enough space")


class Source:
    """An open table. Use it in a `with` block, which removes its scratch files.

    `options` are what the user says now, and win. `remembered` are those that some rules were made with.
    Of these, what is about values always applies, and what is about one file's layout applies only where
    this file bears it out. The attribute `options` holds all that is in force.

    A clean text file gets the `quick` pass, and DuckDB opens it only if some query needs that.
    """

    header: list[str]
    """The column names as the file spells them."""
    n_rows: float
    """An estimate for a large text file, where counting would take a pass of its own."""
    unmatched: ReadOptions
    """The markers and units that were given now, until some cell is known to match each."""
    as_json: str = ""
    """For a JSON file, SQL for its rows with each value as it was written, where `raw` has text."""

    def __init__(
        self,
        table: str | os.PathLike[str] | Dataset,
        options: ReadOptions | None = None,
        remembered: ReadOptions | None = None,
        quick: bool = True,
    ) -> None:
        self.title = "the example" if isinstance(table, Dataset) else str(table)
        self._given, self._remembered = options or ReadOptions(), remembered or ReadOptions()
        self.options = self._given.with_values_of(self._remembered)
        self.notes: list[str] = []
        self.is_typed = self.is_loaded = False
        self.separator = self.usual_target = ""
        self._quick, self._stack = quick, ExitStack()
        self._layout: delimited.Layout | None = None
        self._cells: CleanCells | None = None
        with ExitStack() as stack, self.explained():
            self.scratch = Path(stack.enter_context(TemporaryDirectory(prefix="luckybox-")))
            stack.push(self._stack)
            if isinstance(table, Dataset):
                self._open_dataset(table)
            else:
                self._open_files(TableFiles.named(self.title))
            self.aliases = {name: f"c{place}" for place, name in enumerate(self._names())}
            types = map(str, self.database.sql("FROM raw").types) if self.is_typed else repeat("VARCHAR")
            self.types = dict(zip(self.aliases, types, strict=False))
            if not self.usual_target and "target" in map(str.lower, self.aliases):
                self.usual_target = "target"
            self._name_columns()
            self._recall_cell_formats()
            if recalled := [each for each in self.options.as_typed() if each not in self._given.as_typed()]:
                self.notes.append(f"Read as when the rules were made: {' '.join(recalled)}.")
            self.unmatched = ReadOptions(
                unit=[each for each in self._given.unit if each not in self._remembered.unit],
                missing=[each for each in self._given.missing if each not in self._remembered.missing],
                missing_in=[
                    each for each in self._given.missing_in if each not in self._remembered.missing_in
                ],
            )
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cells = None
        self._closing.close()

    @cached_property
    def database(self) -> "DuckDBPyConnection":
        database = self._stack.enter_context(connect(str(self.scratch / "spill")))
        database.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
        if self._layout and self._cells:
            database.execute(f"CREATE TABLE raw AS FROM {self._layout.scan}")
        return database

    @property
    def progress(self) -> float:
        """The share done of the query that is running, if any."""
        return max(0.0, self.database.query_progress() / 100) if "database" in vars(self) else 0.0

    def clean_cells(self) -> "CleanCells | None":
        """All rows by the quick pass, if it can read them. Those of a large file are not kept."""
        if self.is_loaded or not (self._quick and self._layout):
            return self._cells
        return self._layout.clean_cells()

    def clean_top(self, n_rows: int) -> "CleanCells | None":
        """The first rows, if the quick pass has read them already."""
        return self._cells and self._cells.top(n_rows)

    @property
    def n_cells(self) -> float:
        return self.n_rows * len(self.header)

    @property
    def memory(self) -> float:
        """How many bytes DuckDB finds that this process may use."""
        size, unit = self.database.execute("SELECT current_setting('memory_limit')").fetchall()[0][0].split()
        return float(size) * 1024 ** "bKMGTP".index(unit[0])

    @property
    def text_columns(self) -> set[str]:
        """Those that --text names. A later file may lack a remembered one."""
        held = set(map(folded, self.aliases)) if self.options.text else ()
        return {
            self.find(name) for name in self.options.text if name in self._given.text or folded(name) in held
        }

    @cached_property
    def head(self) -> dict[str, Sequence[str | None]]:
        """The first cells of each text column, by its alias."""
        aliases = [alias for name, alias in self.aliases.items() if self.types[name] == "VARCHAR"]
        if not aliases:
            return {}
        n_rows = min(1_000, max(100, _HEAD_CELLS // len(aliases)))
        if self._cells:
            return self._cells.rows(0, n_rows)
        rows = self.database.execute(f"SELECT {', '.join(aliases)} FROM raw LIMIT {n_rows}").fetchall()
        return dict(zip(aliases, zip(*rows, strict=True) if rows else [()] * len(aliases), strict=True))

    @cached_property
    def decimal_marks(self) -> set[str]:
        """Those that the top of some column shows beyond doubt."""
        return {found[1] for found in map(_shows_decimal_mark, set(self._head_cells())) if found}

    def ends(self, aliases: Sequence[str]) -> dict[str, Sequence[str | None]]:
        """The least and the greatest cell of some text columns, all in one pass."""
        if self._cells:
            return {alias: self._cells.ends(alias) for alias in aliases}
        ends = ", ".join(f"[min({alias}), max({alias})]" for alias in aliases)
        return dict(zip(aliases, self.database.execute(f"SELECT {ends} FROM raw").fetchall()[0], strict=True))

    def count(self, rows: str = "raw") -> int:
        return self.database.execute(f"SELECT count(*) FROM {rows}").fetchall()[0][0]

    def find(self, name: str) -> str:
        with self.noted():
            return find_column(name, self.aliases)

    def limit_memory(self) -> None:
        """Keep the queries from here on within 1 GB; DuckDB spills to disk. Very wide rows need more."""
        if not self.is_loaded:
            megabytes = max(600, 8 * len(self.header))
            self.database.execute(
                f"SET memory_limit = '{megabytes}MB'; SET threads = {min(8, os.cpu_count() or 1)}"
            )

    def adopt(self, names: Collection[str]) -> None:
        """Call columns by the `names` that some rules know them by, if those differ only in letter case."""
        others = [name for name in self.aliases if name not in names]
        with self.noted():
            new = {find_column(name, others): name for name in names if name not in self.aliases}
        if len(new) < len(set(names) - set(self.aliases)):
            raise InputError(f"Cannot tell which columns are {listing(names)}; spell them as the rules do.")
        self.aliases = {new.get(name, name): alias for name, alias in self.aliases.items()}
        self.types = {new.get(name, name): kind for name, kind in self.types.items()}
        self.options, self.unmatched = (_renamed(each, new) for each in (self.options, self.unmatched))

    @contextmanager
    def noted(self) -> Iterator[None]:
        """A column that is not there may be due to the sheet, header or separator that was taken."""
        try:
            yield
        except InputError as error:
            sentences = [str(error), *self.notes]
            if self.separator and len(self.header) == 1:
                sentences.append("The table has only one column; check --separator.")
            raise InputError(" ".join(sentences)) from None

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn what goes wrong in reading the file into one line with its cause and cure."""
        try:
            yield
        except errors().OutOfMemoryException:
            raise MemoryError from None
        except RuntimeError as error:  # how DuckDB passes on Ctrl+C
            raise (KeyboardInterrupt if "Query interrupted" in str(error) else error) from None
        except (errors().Error, UnicodeError, csv.Error, OSError, EOFError, zlib.error) as error:
            if full := _NO_ROOM.search(str(error)):
                raise InputError(
                    f"Cannot write: {full[0]}. Nothing was changed; free some space, in the folder of "
                    f"--out and in {gettempdir()}."
                ) from None
            raise InputError(f"Cannot read {self.title}: {_cause(error)}.") from None

    def _head_cells(self) -> Iterator[str]:
        return filter(None, chain.from_iterable(self.head.values()))

    def _name_columns(self) -> None:
        """Tell `--missing COL=VALUE` from a plain marker, and `--text a,b` from a column of that name."""
        given, remembered = self._given, self._remembered
        pairs = {
            text: self._column_and_value(text) for text in given.missing if text not in remembered.missing
        }
        self._given = replace(
            given,
            missing=[text for text in given.missing if not pairs.get(text)],
            missing_in=[*given.missing_in, *filter(None, pairs.values())],
            text=split_names(given.text, self.aliases),
        )
        spelt = {folded(name): name for name in self.aliases}
        absent = (name for name, _ in remembered.missing_in if name not in self.aliases)
        self._remembered = _renamed(remembered, {name: spelt.get(folded(name), name) for name in absent})
        values = self._given.with_values_of(self._remembered)
        self.options = replace(
            self.options, missing=values.missing, missing_in=values.missing_in, text=values.text
        )

    def _column_and_value(self, text: str) -> tuple[str, str] | None:
        held = set(map(folded, self.aliases))
        for sign in re.finditer("=", text):
            if folded(name := text[: sign.start()].strip()) in held:
                return self.find(name), text[sign.end() :].strip()
        return None

    def _recall_cell_formats(self) -> None:
        """Take up the remembered decimal mark and order of dates, unless the file shows only the other."""
        decimal, dates = self._remembered.decimal, self._remembered.dates
        if decimal and not self.options.decimal:
            marks = self.decimal_marks or ({"."} if self.as_json else {decimal})
            if decimal in marks:
                self.options = replace(self.options, decimal=decimal)
        if dates and not self.options.dates:
            pairs = [found.groups() for found in map(_day_and_month, self._head_cells()) if found]
            orders = {"day-first" for first, _ in pairs if int(first) > 12}
            orders |= {"month-first" for _, second in pairs if int(second) > 12}
            if dates in orders or not orders or "%" in dates:
                self.options = replace(self.options, dates=dates)

    def _open_dataset(self, data: Dataset) -> None:
        columns = [*data.table, data.labels]
        self.header, self.n_rows, self.is_typed = [column.name for column in columns], data.n_rows, True
        self.usual_target = data.labels.name
        self.notes += data.notes
        self._define("VIEW", as_relation(self.database, columns))

    def _open_files(self, table: TableFiles) -> None:
        files = table.paths()
        suffix, partitions = format_of(files[0]), table.partitions(files)
        if all(format_of(each) in PARQUET for each in files):
            self._open_parquet(files, partitions)
        elif suffix in _UNREAD:
            raise InputError(
                f"Cannot read {suffix} files; save the table as CSV, Parquet, JSON Lines or xlsx."
            )
        elif partitions or (len(files) > 1 and {format_of(each) for each in files} not in _JOINED):
            raise InputError(
                f"{self.title} is several files or has partitions; save it as Parquet, or name one file."
            )
        elif suffix in JSON:
            self._open_json(files[0])
        elif suffix in WORKBOOKS:
            self._open_workbook(files[0])
        else:
            path = delimited.joined(files, self.scratch / "joined.csv") if len(files) > 1 else files[0]
            self.options = self._open_delimited(path, self.options, self._remembered)

    def _open_parquet(self, paths: list[Path], partitions: dict[str, list[str | None]]) -> None:
        self.database.execute("SET parquet_metadata_cache = true")
        files = f"[{', '.join(map(file_literal, paths))}]"
        # DuckDB's own partitioning would heed folders above the table, and overrule a file's own column.
        scan = f"read_parquet({files}, union_by_name = true, hive_partitioning = false)"
        query = f"SELECT name, count(DISTINCT file_name) FROM parquet_schema({files}) GROUP BY name"
        n_files = dict(self.database.sql(query).fetchall())
        # DuckDB numbers the names that differ only by letter case.
        self.header = [
            name if name in n_files else re.sub(r"_\d+$", "", name)
            for name in self.database.sql(f"FROM {scan}").columns
        ]
        if partial := [name for name in self.header if 0 < n_files.get(name, 0) < len(paths)]:
            self.notes.append(f"Not in every file, and so missing in some rows: {listing(partial)}.")
        own = set(map(str.casefold, self.header))
        if added := {key: values for key, values in partitions.items() if key.casefold() not in own}:
            aliases = ", ".join(f"c{place}" for place in range(len(self.header)))
            scan = (
                f"(SELECT *, {', '.join(map(_partition_sql, added.values()))} FROM {scan} AS part({aliases}))"
            )
            self.header += added
        self._define("VIEW", scan)
        self.n_rows, self.is_typed = self.count(), True

    def _open_json(self, path: Path) -> None:
        file = f"{file_literal(path)}, hive_partitioning = false, format = 'auto'"
        # Inferring a schema would be slow on many keys, and would lose those that differ only by case.
        rows = f"SELECT json_keys(json) AS keys, row_number() OVER () AS place FROM read_json_objects({file})"
        shapes = f"SELECT keys, min(place) AS place FROM ({rows}) GROUP BY keys"
        keys = f"SELECT unnest(keys) AS key, generate_subscripts(keys, 1) AS rank, place FROM ({shapes})"
        found = self.database.execute(f"SELECT key FROM ({keys}) GROUP BY key ORDER BY min((place, rank))")
        self.header = [key for (key,) in found.fetchall()]
        if not self.header:
            raise InputError(f"The table {self.title} is empty; it needs a JSON object for each row.")
        check_column_count(len(self.header))
        if twins := look_alikes(self.header, str.lower):
            raise InputError(f"The keys {listing(twins)} differ only by letter case; spell them alike.")
        as_text, as_json = (struct(dict.fromkeys(self.header, kind)) for kind in ("VARCHAR", "JSON"))
        self.as_json = f"read_json({file}, columns = {as_json})"
        self._load(f"read_json({file}, columns = {as_text})", _text_size(path) / (12 * len(self.header)))
        only_row = self.database.sql("FROM raw LIMIT 1").fetchall()[0] if self.n_rows == 1 else ()
        if only_row and all(str(cell).startswith(("{", "[")) for cell in only_row):
            raise InputError(
                f"{self.title} is one JSON object, not one for each row; "
                "in pandas, save it with to_json(orient='records')."
            )

    def _open_workbook(self, path: Path) -> None:
        # A sheet's numbers are written out with this mark, so it cannot misread them.
        self.options = replace(self.options, decimal=self.options.decimal or self._remembered.decimal)
        rows, notes, options = delimited.sheet_rows(path, self.options, self._remembered)
        self.notes += notes
        copy = delimited.write_rows(rows, self.scratch / "sheet.csv")
        of_copy = self._open_delimited(
            copy, replace(options, separator=",", encoding=None), replace(self._remembered, encoding=None)
        )
        self.options = replace(of_copy, separator=options.separator, encoding=options.encoding)
        self.separator = ""

    def _open_delimited(self, path: Path, options: ReadOptions, remembered: ReadOptions) -> ReadOptions:
        """Returns the options in force."""
        if not path.is_file():  # a pipe can be read only once
            with path.open("rb") as pipe, (path := self.scratch / "piped.csv").open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
        self._layout = layout = delimited.layout(path, options, remembered, self.scratch)
        self.header, self.separator = layout.header, layout.separator
        self.notes += layout.notes
        totals = options.totals or remembered.totals
        n_rows = _text_size(path) / layout.characters_per_row
        is_small = n_rows * len(self.header) <= _LOADED_CELLS and _text_size(path) <= _KEPT_BYTES
        cells = layout.clean_cells() if self._quick and is_small and totals != "drop" else None
        if cells and cells.n_rows and not delimited.may_end_in_totals(cells):
            self._cells, self.n_rows, self.is_loaded = cells, cells.n_rows, True
        else:
            self._load(layout.scan, n_rows, always=totals == "drop")
            if self.is_loaded:
                self.notes += delimited.settle_totals(
                    self.database, len(self.header), options.totals, remembered.totals
                )
        return replace(layout.options, totals=totals)

    def _load(self, scan: str, n_rows: float, always: bool = False) -> None:
        self.is_loaded = always or n_rows * len(self.header) <= _LOADED_CELLS
        self._define("TABLE" if self.is_loaded else "VIEW", scan)
        self.n_rows = self.count() if self.is_loaded else n_rows

    def _define(self, kind: str, scan: str) -> None:
        check_column_count(len(self.header))
        aliases = ", ".join(f"c{place}" for place in range(len(self.header)))
        self.database.execute(f"CREATE {kind} raw AS FROM {scan} AS file({aliases})")

    def _names(self) -> list[str]:
        names = [name if self.is_typed else normalize("NFC", name.strip()) for name in self.header]
        names = [name or f"unnamed_{place}" for place, name in enumerate(names, 1)]
        taken, seen = set(names), Counter[str]()
        for place, name in enumerate(names):
            seen[name] += 1
            if seen[name] > 1 and not self.options.number_duplicates:
                raise InputError(
                    f"Two columns are named {name!r}; rename one, or say --number-duplicates "
                    f"to call the second {name + '_2'!r}."
                )
            while seen[name] > 1 and names[place] in taken:
                names[place] = f"{name}_{seen[name]}"
                if names[place] in taken:
                    seen[name] += 1
            taken.add(names[place])
        return names


def _renamed(options: ReadOptions, new: Mapping[str, str]) -> ReadOptions:
    return replace(options, missing_in=[(new.get(name, name), text) for name, text in options.missing_in])


def _partition_sql(values: list[str | None]) -> str:
    """SQL for the value of each row's file: whole numbers or days if all are, and else text."""
    held = [value for value in values if value is not None]
    kind = next((kind for kind, fits in _PARTITION_TYPES.items() if held and all(map(fits, held))), "VARCHAR")
    listed = ", ".join("NULL" if value is None else literal(value) for value in values)
    return f"([{listed}]::{kind}[])[file_index::BIGINT + 1]"


def _text_size(path: Path) -> int:
    return path.stat().st_size * (_GZIP_RATIO if path.suffix.lower() == ".gz" else 1)


def _cause(error: Exception) -> str:
    message = str(error)
    if isinstance(error, UnicodeError) or "Invalid unicode" in message:
        return (
            delimited.NOT_UTF8
            if "utf-8" in message
            else f"it is not in that encoding ({error}); check --encoding"
        )
    if ragged := re.search(r"Line: (\d+)\n.*Columns: (\d+) Found: (\d+)", message, re.DOTALL):
        line, expected, found = ragged.groups()
        return (
            f"line {line} has {'more' if int(found) > int(expected) else 'fewer'} cells than the header's "
            f"{expected}; fix that line, or check --separator and --header-row"
        )
    if line_number := re.search(r"CSV Error on Line: (\d+)", message):
        fault = "is longer than 2 MB" if "line size" in message else "has a quote that is not closed"
        return f"line {line_number[1]} {fault}; fix that line"
    if "when sniffing" in message:
        return "its separator cannot be told; close any open quote, or say --separator"
    if "state machine" in message:
        return "its lines end in more than one way; --encoding utf-8 evens them out"
    return f"{getattr(error, 'strerror', None) or first_line(error)}; check the file"
