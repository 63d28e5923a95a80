"""A last row of totals, which is no data."""

import re
from typing import TYPE_CHECKING

from luckybox.errors import InputError
from luckybox.files.delimited import looks_like_number
from luckybox.table.database import literal
from luckybox.table.screening import listing

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_names_a_total = re.compile(r"(?i)\s*((grand |sub ?)?tota(l|ls|le|ux)|sum|summe|gesamt)\s*:?\s*").fullmatch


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
    return " + ".join(["0", *words, *sums[:6]])


def _number(cell: str) -> str:
    return f"try_cast(replace({cell}, ',', '.') AS DOUBLE)"
