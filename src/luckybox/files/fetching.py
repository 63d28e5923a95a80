"""From DuckDB or the quick pass into typed columns, with no Python object for each row of a long one."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from luckybox.files.cell_formats import BOOLEANS, PLAIN, Form
from luckybox.files.infer_types import Settler
from luckybox.files.source import Source
from luckybox.table.arrays import first_seen, recoded
from luckybox.table.columns import Categories, Column, Dates, Numbers

if TYPE_CHECKING:
    from luckybox.files.clean import CleanCells

Numbered = tuple[NDArray[np.int32], list[Any]]
"""For each row an index, or -1, into a list of distinct values."""

_FEW_ROWS = 30_000
_COLUMNS_AT_ONCE = 128  # DuckDB keeps its own copy of a result until all of it is handed over


def fetch(
    settler: Settler, names: Sequence[str], keys: Mapping[str, str], rows: str
) -> tuple[list[Column], dict[str, Numbered]]:
    """The columns `names` of the relation `rows`, and the SQL values `keys`, each told apart exactly."""
    if not (names or keys):
        return [], {}
    source, floats, texts = settler.source, {}, {}
    for name in names:
        alias, form = source.aliases[name], settler.form(name)
        if form.kind == "text":
            texts[alias] = settler.text_sql(name)  # tidied later, when each distinct value comes up once
        else:
            floats[alias] = as_float(settler.sql(name), form)
    if rows == "raw" and not (source.is_typed or source.is_loaded):  # parse a large text file only once
        source.database.execute(
            f"CREATE OR REPLACE TABLE settled AS {_select(floats | texts | dict(keys), rows)}"
        )
        rows = "settled"
        floats, texts, keys = ({key: key for key in values} for values in (floats, texts, keys))
    is_short = source.count(rows) <= _FEW_ROWS
    wanted = list((floats | texts if is_short else floats).items())
    arrays: dict[str, Any] = {}
    for first in range(0, len(wanted), _COLUMNS_AT_ONCE):
        query = _select(dict(wanted[first : first + _COLUMNS_AT_ONCE]), rows)
        arrays |= source.database.execute(query).fetchnumpy()

    def column(name: str) -> Column:
        alias, form = source.aliases[name], settler.form(name)
        if form.kind != "text":
            return from_floats(name, np.asarray(arrays[alias]), form)
        if is_short:
            codes, cells = first_seen(arrays[alias].tolist())
        else:
            codes, cells = _numbered(source, texts[alias], rows)
        return _tidied(settler, name, (codes, cells))

    return list(map(column, names)), {key: _numbered(source, value, rows) for key, value in keys.items()}


def fetch_clean(settler: Settler, cells: "CleanCells", names: Sequence[str]) -> dict[str, Column]:
    """Those of the columns `names` that the quick pass reads just as `fetch` would."""
    forms = {name: settler.form(name) for name in names}

    def column(name: str) -> Column | None:
        return _clean_column(settler, cells, name, forms[name])

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        columns = pool.map(column, forms) if cells.n_rows > _FEW_ROWS else map(column, forms)
        return {each.name: each for each in columns if each is not None}


def clean_text(settler: Settler, cells: "CleanCells", name: str) -> Categories:
    """A column as tidied text, which is also what `Settler.key_sql` gives for a text file."""
    return _tidied(settler, name, cells.numbered(settler.source.aliases[name]))


def _clean_column(settler: Settler, cells: "CleanCells", name: str, form: Form) -> Column | None:
    alias, markers = settler.source.aliases[name], settler.source.options.markers(name)
    if form.kind == "text":
        return clean_text(settler, cells, name)
    if form is PLAIN and (values := cells.numbers(alias, markers.texts)) is not None:
        return markers.blank(Numbers(name, values)) if markers.texts else Numbers(name, values)
    if form.is_iso and not markers.moments:
        values = cells.moments(alias, markers.texts, form.zoned)
        return None if values is None else Dates(name, values, form.zoned)
    if form is BOOLEANS and (values := cells.booleans(alias, markers.texts)) is not None:
        return from_floats(name, values, form)
    return None


def _tidied(settler: Settler, name: str, numbered: Numbered) -> Categories:
    (codes, cells), tidy = numbered, settler.tidying(name)
    return recoded(name, codes, [None if cell is None else tidy(cell) for cell in cells])


def as_float(value: str, form: Form) -> str:
    """SQL for a number, date or boolean as `from_floats` takes it."""
    number = f"epoch_us({value})" if form.kind == "dates" else f"({value})"
    return f"coalesce({number}::DOUBLE, 'nan')"


def from_floats(name: str, values: NDArray[np.float64], form: Form) -> Column:
    if form.kind == "booleans":
        return recoded(name, np.nan_to_num(values, nan=-1).astype(np.int32), [False, True])
    return Dates(name, values, form.zoned) if form.kind == "dates" else Numbers(name, values)


def _select(values: Mapping[str, str], rows: str) -> str:
    return f"SELECT {', '.join(f'{value} AS {key}' for key, value in values.items())} FROM {rows}"


def _numbered(source: Source, value: str, rows: str) -> Numbered:
    database, cells = source.database, f"(SELECT {value} AS cell FROM {rows})"
    database.execute(
        f"CREATE OR REPLACE TABLE levels AS SELECT DISTINCT cell FROM {cells} WHERE cell IS NOT NULL;"
        "CREATE OR REPLACE TYPE level AS ENUM (SELECT cell::VARCHAR FROM levels)"
    )
    code = "coalesce(enum_code(cell::VARCHAR::level)::INTEGER, -1)"
    codes = database.execute(f"SELECT {code} AS code FROM {cells}").fetchnumpy()["code"]
    return np.asarray(codes), [cell for (cell,) in database.execute("FROM levels").fetchall()]
