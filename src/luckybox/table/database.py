"""DuckDB, set up so that it fetches nothing, and the quoting that keeps users' text from being SQL."""

import glob
from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from luckybox.table.columns import Categories, Column, Dates

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_REORDERS_ROWS = "in_clause"
"""It turns a long IN list into a join, whose rows come in any order. We pair columns by position."""


def connect(spill_to: str = "") -> "DuckDBPyConnection":
    """An in-memory database that never installs or loads an extension, and reads times in UTC."""
    import duckdb

    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "disabled_optimizers": _REORDERS_ROWS,
            "temp_directory": spill_to,
        }
    )
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def join_as_written(database: "DuckDBPyConnection") -> None:
    """From here on, a join hashes its right side, whatever DuckDB guesses of sizes."""
    database.execute(f"SET disabled_optimizers = '{_REORDERS_ROWS},join_order,build_side_probe_side'")


def errors() -> ModuleType:
    """DuckDB, for an `except` clause, which then imports it only once something is raised."""
    return import_module("duckdb")


def literal(text: str) -> str:
    """`text` as a SQL string."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def struct(texts: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{literal(key)}: {literal(text)}" for key, text in texts.items()) + "}"


def first_line(error: Exception) -> str:
    """The cause in one of DuckDB's messages, without its prefix or the query that it quotes."""
    return str(error).partition("\n")[0].split("Error: ", 1)[-1].rstrip(". ")


def file_literal(path: Path) -> str:
    """A SQL string that names this one local file, whatever characters are in its name."""
    return literal(glob.escape(str(path.absolute())))


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def as_relation(database: "DuckDBPyConnection", columns: Iterable[Column]) -> str:
    """SQL for columns that are in memory, which it calls c0, c1, ..."""
    arrays, values = {}, []
    for place, column in enumerate(columns):
        alias = f"c{place}"
        if isinstance(column, Categories):
            arrays[alias] = np.ascontiguousarray(column.codes)
            mixed = len({isinstance(level, str) for level in column.levels}) > 1
            levels = list(map(str, column.levels) if mixed else column.levels)
            database.execute(f"SET VARIABLE {alias} = $1", [levels])
            value = f"getvariable('{alias}')[nullif({alias}, -1) + 1]"
        else:
            arrays[alias] = np.ascontiguousarray(column.values)
            value = f"nullif({alias}, 'nan'::DOUBLE)"
            value = f"make_timestamp({value}::BIGINT)" if isinstance(column, Dates) else value
        values.append(f"{value} AS {alias}")
    database.register("arrays", arrays)
    return f"(SELECT {', '.join(values)} FROM arrays)"
