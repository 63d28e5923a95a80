"""Rules run by DuckDB on a file of any size, picking the same rows as `Multibox.classify`."""

import csv
import gzip
import re
from collections.abc import Iterator
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any, cast

import numpy as np

from luckybox.errors import InputError
from luckybox.files.fetching import as_float, from_floats
from luckybox.files.infer_types import Need, Settler
from luckybox.files.matching import matched_to_source
from luckybox.files.reader import Reader, Roles
from luckybox.files.source import Source
from luckybox.files.table_files import JSON, PARQUET, format_of
from luckybox.files.unmatched_options import require_matches
from luckybox.rules.multibox import Multibox
from luckybox.rules.portable import column_kinds
from luckybox.rules.sql.writing import Writer
from luckybox.table import Level, Table
from luckybox.table.arrays import categories_of
from luckybox.table.columns import Kind
from luckybox.table.database import file_literal, identifier, literal
from luckybox.table.derived import Derived
from luckybox.table.formula import Formula

_FORMULA = re.compile(r"\s*[=@]|\s*[-+].|[\t\r\n]", re.DOTALL)
_DELIMITED = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": ",", "": ","}
_BATCH_ROWS = 100_000


def needs_of(rules: Multibox) -> dict[str, Need]:
    """The columns that `rules` need, and what their tests say of each."""
    kinds = column_kinds(rules)
    for each in rules.used_derived.derivations if rules.used_derived else ():
        if not isinstance(each, Formula):
            kinds |= dict.fromkeys(each.inputs, "numbers")
    return {name: Need(kinds.get(name), rules.named_values(name)) for name in rules.columns}


def reader_for(rules: Multibox | None, source: Source, roles: Roles, learning: bool) -> Reader:
    """A reader that gives columns and labels as `rules` take them."""
    rules = rules or Multibox()
    answers = [answer for answer in rules.answers if answer is not None]
    return Reader(source, roles, needs_of(rules), answers, learning)


def on_source(rules: Multibox, settler: Settler) -> tuple[Multibox, list[str]]:
    """`rules` with plain column names, and the items of a SELECT on `raw` that give those columns."""
    aliases = {name: f"v{place}" for place, name in enumerate(rules.columns)}
    values = []
    for name, need in needs_of(rules).items():
        value, held = settler.sql(name), settler.form(name).kind
        if {need.kind, held} == {"booleans", "numbers"}:  # true is 1
            value = f"({value})::DOUBLE"
        elif need.kind not in (None, held):
            value = _blank_or_refused(settler, name, need.kind)
        values.append(f"{value} AS {aliases[name]}")
    formulas = rules.used_derived.to_export().values() if rules.used_derived else ()
    aliases |= {each.name: f"f{place}" for place, each in enumerate(formulas)}
    boxes = [
        replace(box, conditions=[replace(each, column=aliases[each.column]) for each in box.conditions])
        for box in rules.boxes
    ]
    derived = [replace(each.renamed(aliases), name=aliases[each.name]) for each in formulas]
    return Multibox(boxes, rules.default, Derived(derived) if derived else None), values


def write_predictions(
    rules: Multibox, source: Source, path: Path, column: str = "prediction", with_reason: bool = False
) -> list[str]:
    """Write the table with each row's answer, in the format that `path`'s name says. Returns notes."""
    taken = {name.strip().casefold() for name in source.header}
    if column.casefold() in taken:
        raise InputError(f"The table already has a column {column!r}; name the new one with --column.")
    added = {column: rules.answers}
    if with_reason:
        added[_reason_column(source, column)] = _reasons(rules)
    rules = matched_to_source(rules, source)
    needs = needs_of(rules)
    source.adopt(needs)
    source.limit_memory()
    require_matches(source)
    settler = Settler(source, needs, optional=[name for name, need in needs.items() if not need.kind])
    suffix = format_of(path)
    if suffix not in (*PARQUET, *JSON, *_DELIMITED):
        raise InputError(
            f"Predictions are not written as {suffix}; name a .csv, .tsv, .jsonl or .parquet file."
        )
    is_csv = suffix not in (*PARQUET, *JSON)
    if is_csv:
        added = {
            spreadsheet_safe(name): [None if each is None else spreadsheet_safe(each) for each in by_box]
            for name, by_box in added.items()
        }
    header = [*source.header, *added]

    def copy() -> None:
        rows, predicted = _predicted(rules, list(added.values()), settler)
        cells = list(source.aliases.values())
        if source.as_json and suffix in JSON:  # so that a number stays a number, and a list a list
            cells = [f"written_{cell}" for cell in cells]
            rows += f" POSITIONAL JOIN {source.as_json} AS written({', '.join(cells)})"
        cells += predicted
        if not is_csv:
            cells = [f"{cell} AS {identifier(name or '_')}" for cell, name in zip(cells, header, strict=True)]
        source.database.execute(
            f"COPY (SELECT {', '.join(cells)} FROM {rows}) TO {literal(str(path.absolute()))} "
            f"({_format(path, suffix, header, source.n_rows == 0)}, USE_TMP_FILE false)"
        )

    settler.run(copy)
    return settler.notes


def holds_predictions(path: Path, source: Source, column: str) -> bool:
    """Whether `path` has the columns that `write_predictions` would give it, with or without reasons."""
    import duckdb

    suffix, file = format_of(path), f"{file_literal(path)}, hive_partitioning = false"
    try:
        if suffix in PARQUET:
            found = source.database.sql(f"FROM read_parquet({file})").columns
        elif suffix in JSON:
            query = f"SELECT json_keys(json) FROM read_json_objects({file}, format = 'auto') LIMIT 1"
            first = source.database.execute(query).fetchall()
            if not first:
                return True
            found = first[0][0]
        else:
            opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
            with opener(path, "rt", encoding="utf-8-sig", newline="") as text:
                found = next(csv.reader(text, delimiter=_DELIMITED.get(suffix, ",")), [])
    except (duckdb.Error, UnicodeError, csv.Error, OSError, EOFError):
        return False
    added = [column, _reason_column(source, column)][: max(1, len(found) - len(source.header))]
    wanted = [*source.header, *(added if suffix in (*PARQUET, *JSON) else map(spreadsheet_safe, added))]
    # DuckDB adds a number to a name that comes twice.
    return len(found) == len(wanted) and all(
        re.fullmatch(rf"{re.escape(name)}(_\d*)*", written)
        for name, written in zip(wanted, found, strict=True)
    )


def spreadsheet_safe(value: Level) -> str:
    """A cell for a CSV file. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = str(value)
    is_number = re.fullmatch(r"[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?", text)
    return f"'{text}" if _FORMULA.match(text) and not is_number else text


def _reason_column(source: Source, column: str) -> str:
    taken, name = {each.strip().casefold() for each in (*source.header, column)}, "reason"
    while name.casefold() in taken:
        name = f"{column}_{name}"
    return name


def _reasons(rules: Multibox) -> list[Level | None]:
    """For each box, and then none for a row in no box."""
    return [*(box.name or f"Box {number}: {box.text}" for number, box in enumerate(rules.boxes, 1)), None]


def _predicted(rules: Multibox, added: list[list[Level | None]], settler: Settler) -> tuple[str, list[str]]:
    """SQL for the source's rows, and for each added column, given its cell for each box and the default."""
    columns = cast(list[list[Any]], list(map(_of_one_type, added)))
    if not rules.is_portable:
        decided = np.concatenate([np.empty(0, np.int16), *map(rules.decide, _batches(rules, settler))])
        settler.source.database.register("decided", {"box": decided})
        write = Writer(Multibox()).dialect.literal
        listed = (", ".join(map(write, [default, *labels])) for *labels, default in columns)
        return "raw POSITIONAL JOIN decided", [f"([{each}])[box::BIGINT + 2]" for each in listed]
    plain, values = on_source(rules, settler)

    def giving(labels: list[Level], default: Level | None) -> str:
        boxes = [replace(box, label=label) for box, label in zip(plain.boxes, labels, strict=True)]
        return Multibox(boxes, default, plain.derived).to_sql()

    rows = f"(SELECT {', '.join(['*', *values])} FROM raw)"
    return rows, [giving(labels, default) for *labels, default in columns]


def _of_one_type(cells: list[Level | None]) -> list[Level | None]:
    if len({type(each) for each in cells} - {type(None)}) > 1:
        return [None if each is None else str(each) for each in cells]
    return cells


def _batches(rules: Multibox, settler: Settler) -> Iterator[Table]:
    """The columns that `rules` need, some rows at a time."""
    settled = {name: settler.form(name) for name in rules.columns}
    values = (
        settler.sql(name) if form.kind == "text" else as_float(settler.sql(name), form)
        for name, form in settled.items()
    )
    result = settler.source.database.execute(f"SELECT {', '.join(values)} FROM raw")
    while rows := result.fetchmany(_BATCH_ROWS):
        columns = (
            categories_of(name, np.array(cells, dtype=object))
            if form.kind == "text"
            else from_floats(name, np.array(cells), form)
            for (name, form), cells in zip(settled.items(), zip(*rows, strict=True), strict=True)
        )
        yield Table(columns, len(rows))


def _format(path: Path, suffix: str, header: list[str], is_empty: bool) -> str:
    if suffix in PARQUET:
        return "FORMAT parquet"
    compression = f"COMPRESSION {'gzip' if path.suffix.lower() == '.gz' else 'none'}"
    if suffix in JSON:
        return f"FORMAT json, ARRAY {suffix == '.json'}, {compression}"
    # DuckDB's own header would rename blank and repeated names.
    separator, line = _DELIMITED[suffix], StringIO()
    csv.writer(line, delimiter=separator).writerow(header)
    first_line = line.getvalue().removesuffix("\r\n") + ("" if is_empty else "\n")
    framing = f"HEADER false, PREFIX {literal(first_line)}, SUFFIX '\n'"
    return f"FORMAT csv, DELIMITER {literal(separator)}, {framing}, {compression}"


def _blank_or_refused(settler: Settler, name: str, wanted: Kind) -> str:
    """An empty column has no kind to disagree with."""
    any_value = f"SELECT 1 FROM raw WHERE {settler.present_sql(name)} IS NOT NULL LIMIT 1"
    if settler.source.database.sql(any_value).fetchall():
        cure = f"say --text {name!r}, or " if wanted == "text" else ""
        raise InputError(
            f"The rules test {name!r} as {wanted}, but it holds {settler.form(name).kind}; "
            f"{cure}change the rule or the column's type."
        )
    return {"dates": "NULL::TIMESTAMP", "text": "NULL::VARCHAR"}.get(wanted, "NULL::DOUBLE")
