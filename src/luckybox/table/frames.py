"""pandas, Polars, Arrow and NumPy in; typed columns out. The user's data is never changed."""

import warnings
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from luckybox.errors import InputError
from luckybox.table.arrays import are_clock_times, categories_of, clock_warning, merge_warning, text_warning
from luckybox.table.columns import Categories, Column, Numbers, Table

if TYPE_CHECKING:
    from luckybox.table.libraries import Cells

MOST_COLUMNS = 20_000


def as_table(data: Any, names: Iterable[str] | None = None) -> Table:
    """A table of `data`'s columns, or of just those in `names`. An array's are called x0, x1, ..."""
    if isinstance(data, Table):
        return data if names is None else data.select(names)
    if names is None:
        return features_of(data, column_names(data))
    cells = _cells(data)
    return Table((cells.column(name) for name in names), cells.n_rows)


def features_of(data: Any, names: Collection[str], unused: Collection[str] = ()) -> Table:
    """`as_table`, warning of columns that may be misread. An `unused` column may be unreadable."""
    check_column_count(len(names))
    if isinstance(data, Table):
        return data.select(names)
    cells = _cells(data)

    def read(name: str) -> Column:
        try:
            column = cells.column(name)
        except InputError:
            if name not in unused:
                raise
            return Numbers(name, np.broadcast_to(np.nan, cells.n_rows))
        if name not in unused and (warning := _misreading(column, cells)):
            warnings.warn(warning, stacklevel=1)
        return column

    return Table(map(read, names), cells.n_rows)


def _misreading(column: Column, cells: "Cells") -> str | None:
    name = column.name
    if isinstance(column, Numbers):
        return merge_warning(name, "convert it to text") if cells.were_merged(column) else None
    if cells.is_categorical(name):
        return None
    if are_clock_times(column.levels):
        return clock_warning(name)
    warning = text_warning(name, column.levels)
    return warning and f"{warning} Convert it to those, or to a categorical type."


def as_column(data: Any, name: str) -> Column:
    """A series, array or list as numbers, dates or categories. It is called `name` if it has no name."""
    if isinstance(data, Column):
        return data
    from luckybox.table.libraries import one_column, typed_column

    return typed_column(*one_column(data, name))


def as_labels(data: Any, name: str = "target") -> Categories:
    """A series, array or list as categories with sorted levels, whatever its type."""
    if isinstance(data, Column):
        return data if isinstance(data, Categories) else categories_of(data.name, data.values)
    from luckybox.table.libraries import categories, one_column

    return categories(*one_column(data, name))


def require_same_order(X: Any, **beside: Any) -> None:
    """Rows are paired by position, so refuse a pandas index that has X's labels in another order."""
    index: Any = getattr(X, "index", None)
    for name, values in beside.items():
        other: Any = getattr(values, "index", None)
        if not (hasattr(index, "isin") and hasattr(other, "isin")):  # a list has an `index` too
            continue
        is_alike = len(index) == len(other) and index.nlevels == other.nlevels
        if is_alike and not index.equals(other) and index.isin(other).all() and other.isin(index).all():
            raise InputError(
                f"{name} has the index of X in another order, but rows are paired by position; pass "
                f"{name}.loc[X.index], or {name}.to_numpy() if the positions are right."
            )


def labels_in(data: Any, name: str) -> Categories:
    """The column `name` of a table as categories. Whole numbers stay whole and exact."""
    return as_labels(data[name]) if isinstance(data, Table) else _cells(data).labels(name)


def column_names(data: Any) -> list[str]:
    return data.names if isinstance(data, Table) else list(_cells(data).keys)


def check_column_count(n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise InputError(
            f"The table has too many columns: the limit is {MOST_COLUMNS:,}; "
            "keep fewer, or transpose it if its rows were saved as columns."
        )


def _cells(data: Any) -> "Cells":
    from luckybox.table.libraries import Cells

    return Cells(data)
