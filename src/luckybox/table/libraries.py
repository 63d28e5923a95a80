"""Columns as pandas, Polars, Arrow and NumPy hold them. Only this needs narwhals, and no file does."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.exceptions import DuplicateError

from luckybox.errors import InputError, unknown
from luckybox.table.arrays import categories_of, column_of, dates_of, has_long_numbers, recoded
from luckybox.table.columns import Categories, Column, Dates, Numbers

_LIBRARIES = ("pandas", "polars", "pyarrow")


class Cells:
    """The columns of a dataframe or an array by name, still as their library holds them."""

    def __init__(self, data: Any) -> None:
        self.keys: Mapping[str, Any]
        self._get: Callable[[Any], nw.Series | np.ndarray]
        frame = _narwhals(data)
        if isinstance(frame, nw.DataFrame):
            self.keys, self.n_rows = {str(key): key for key in frame.columns}, len(frame)
            _refuse_twins(frame.columns)
            self._get = cache(frame.get_column)
            return
        if isinstance(frame, nw.LazyFrame):
            raise InputError("X is a lazy table; collect it first, or save it and use the command line.")
        array = _array(data)
        if array.dtype.names and array.ndim == 1:
            self.keys = {name: name for name in array.dtype.names}
        elif array.ndim == 2:
            self.keys = {f"x{j}": (slice(None), j) for j in range(array.shape[1])}
        else:
            raise InputError(
                "X must be a pandas, Polars or Arrow table, or a dense array of rows and columns."
            )
        self.n_rows, self._get = len(array), array.__getitem__

    def __getitem__(self, name: str) -> nw.Series | np.ndarray:
        if name not in self.keys:
            raise unknown("column", name, self.keys)
        return self._get(self.keys[name])

    def column(self, name: str) -> Column:
        return typed_column(name, self[name])

    def labels(self, name: str) -> Categories:
        return categories(name, self[name])

    def were_merged(self, column: Numbers) -> bool:
        """Whether `column` has fewer distinct numbers than the cells that it was made from."""
        cells = self[column.name]
        is_float = cells.dtype.kind == "f" if isinstance(cells, np.ndarray) else cells.dtype.is_float()
        if is_float or not has_long_numbers(column):
            return False
        return len(np.unique(column.values[~column.missing()])) < len(self.labels(column.name).levels)

    def is_categorical(self, name: str) -> bool:
        """Whether the user gave the column a categorical type."""
        return isinstance(cells := self[name], nw.Series) and cells.dtype in (nw.Categorical, nw.Enum)


def frame_of(columns: Sequence[Column], library: str) -> Any:
    """The way back, to a table of `library`."""
    if library not in _LIBRARIES:
        raise unknown("library", library, _LIBRARIES)
    try:
        backend: Any = import_module(library)
    except ImportError:
        raise InputError(f"A {library} table needs that library: pip install {library}") from None
    frame = nw.from_dict({column.name: _plain_values(column) for column in columns}, backend=backend)
    zoned = [column.name for column in columns if isinstance(column, Dates) and column.zoned]
    return frame.with_columns(frame[name].dt.replace_time_zone("UTC") for name in zoned).to_native()


def _plain_values(column: Column) -> Any:
    if isinstance(column, Categories):
        return np.array([*column.levels, None], dtype=object)[column.codes].tolist()
    return column.values.astype("datetime64[us]") if isinstance(column, Dates) else column.values


def _narwhals(data: Any) -> Any:
    arrow = nw.dependencies.get_pyarrow()
    if arrow and isinstance(data, arrow.Array):
        data = arrow.chunked_array([data])
    elif arrow and isinstance(data, arrow.RecordBatch):
        data = arrow.Table.from_batches([data])
    try:
        return nw.from_native(data, allow_series=True, pass_through=True)
    except DuplicateError:
        _refuse_twins(getattr(data, "column_names", data.columns))
        raise


def _refuse_twins(keys: Iterable[object]) -> None:
    for name, count in Counter(map(str, keys)).items():
        if count > 1:
            raise InputError(f"Two columns are named {name!r}; rename one.")


def _array(data: Any) -> np.ndarray:
    if isinstance(data, np.ma.MaskedArray):
        return data
    # NumPy would turn a list that mixes numbers and text into text.
    return np.asarray(data, dtype=object if isinstance(data, Sequence) else None)


def one_column(data: Any, name: str) -> tuple[str, nw.Series | np.ndarray]:
    cells = _narwhals(data)
    if isinstance(cells, nw.DataFrame) and len(cells.columns) == 1:
        cells = cells.get_column(cells.columns[0])
    if isinstance(cells, nw.Series):
        return str(cells.name or name), cells
    array = _array(data)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"The {name} must be one column, not an array of shape {array.shape}.")
    return name, array.reshape(-1)


def typed_column(name: str, cells: nw.Series | np.ndarray) -> Column:
    if isinstance(cells, np.ndarray):
        return column_of(name, cells)
    dtype = cells.dtype
    if isinstance(dtype, nw.Decimal):  # by way of its digits, since some libraries' own casts round badly
        return column_of(name, _objects(cells))
    if dtype.is_numeric():
        floats = cells if dtype == nw.Float64 else _as_floats(cells)
        return Numbers(name, np.asarray(floats.to_numpy(), dtype=np.float64))
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        moments = cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        return replace(dates_of(name, moments), zoned=True)
    if dtype in (nw.Date, nw.Datetime, nw.Duration):
        return column_of(name, cells.to_numpy())
    if dtype in (nw.Categorical, nw.Enum) and (dates := _categorical_dates(cells)) is not None:
        return typed_column(name, dates)
    if dtype in (nw.String, nw.Boolean, nw.Categorical, nw.Enum):
        return categories(name, cells)
    return column_of(name, _objects(cells))


def _categorical_dates(series: nw.Series) -> nw.Series | None:
    """Dates stay dates in a categorical column, since Parquet, Polars and SQL have no such categories."""
    native = series.to_native()
    if series.implementation.is_pandas_like() and hasattr(native.dtype, "categories"):
        if native.dtype.categories.inferred_type in ("datetime64", "datetime", "date"):
            return nw.from_native(native.astype(native.dtype.categories.dtype), series_only=True)
    elif series.implementation.is_pyarrow() and str(native.type.value_type).startswith(("date", "timestamp")):
        return nw.from_native(native.cast(native.type.value_type), series_only=True)
    return None


def _as_floats(series: nw.Series) -> nw.Series:
    native = series.to_native()
    if series.implementation.is_pandas_like() and "pyarrow" in str(native.dtype):
        native = nw.dependencies.get_pyarrow().chunked_array(native.array.__arrow_array__())
    if nw.dependencies.is_pyarrow_chunked_array(native):  # its plain cast refuses to round large integers
        return nw.from_native(native.cast("float64", safe=False), series_only=True)
    return series.cast(nw.Float64)


def categories(name: str, cells: nw.Series | np.ndarray) -> Categories:
    """Each library numbers its own distinct values, so that no Python object is made for each row."""
    if isinstance(cells, np.ndarray):
        return categories_of(name, cells)
    native = cells.to_native()
    if (cells.dtype.is_integer() or cells.dtype in (nw.Boolean, nw.Float64)) and not cells.null_count():
        return categories_of(name, cells.to_numpy())
    if cells.implementation.is_pandas_like():
        try:
            codes, distinct = native.factorize()
        except TypeError:
            return categories_of(name, _objects(cells))
        return recoded(name, codes, distinct.tolist())
    if cells.implementation.is_polars() and cells.dtype in (nw.String, nw.Categorical, nw.Enum):
        text = native.cast(str)
        distinct = text.drop_nulls().unique().sort()
        codes = text.cast(nw.get_native_namespace(cells).Enum(distinct)).to_physical().cast(int).fill_null(-1)
        return recoded(name, codes.to_numpy(), distinct.to_list())
    if cells.implementation.is_pyarrow() and cells.dtype in (nw.String, nw.Categorical):
        encoded = native.dictionary_encode().combine_chunks()
        codes = encoded.indices.cast("int32").fill_null(-1).to_numpy()
        return recoded(name, codes, encoded.dictionary.to_pylist())
    return categories_of(name, _objects(cells))


def _objects(series: nw.Series) -> np.ndarray:
    cells = np.fromiter(series.to_list(), dtype=object, count=len(series))
    cells[series.is_null().to_numpy()] = None
    return cells
