"""Reads one column of NumPy, pandas, Polars or Arrow, as numbers or as dictionary-encoded values.

This module imports only NumPy, since a caller that holds a column has imported its library.
"""

import contextlib
import datetime
import importlib
import sys
from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_FEW_WHOLE_NUMBERS = 100


class Coded(NamedTuple):
    """A dictionary-encoded column: its distinct values, and an index into them for each row."""

    codes: Array  # -1 is a missing value
    values: Sequence[Any] | Array
    role: Literal["categories", "dates"] | None = None  # what the column's dtype declares it to be

    def spelled(self) -> list[str]:
        if isinstance(self.values, np.ndarray) and self.values.dtype.kind == "M":
            return np.datetime_as_string(self.values, unit="auto").tolist()  # type: ignore[no-any-return]
        return [spelled(value) for value in self.values]

    def as_numbers(self, kind: type[np.floating[Any]]) -> Array:
        numbers: Array = np.array([*self.values, np.nan], kind)[self.codes]
        return numbers


def spelled(value: Any) -> str:
    if isinstance(value, str):
        value = value.encode()  # this refuses a lone surrogate
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    if isinstance(value, Collection):
        raise TypeError(
            f"a cell of the argument must be a string, a number or a date, not {type(value)}"
        )
    return str(value)


def is_a(thing: object, module: str, *classes: str) -> bool:
    library = sys.modules.get(module)
    return any(isinstance(thing, getattr(library, name, ())) for name in classes)


def as_floats(array: Array) -> Array:
    """Returns aligned floats, which the library reads in place. Most arrays need no copy."""
    small = array.dtype.itemsize <= (4 if array.dtype.kind == "f" else 2)
    return np.require(array, np.float32 if small else np.float64, ["ALIGNED", "ENSUREARRAY"])


def read(column: Any, *, as_codes: bool = False) -> Array | Coded:
    """Reads a column. Numbers stay numbers, unless codes are asked for."""
    if is_a(column, "pandas", "Series", "Index", "Categorical"):
        column = _of_pandas(sys.modules["pandas"].Series(column, copy=False), as_codes)
    elif is_a(column, "polars", "Series"):
        column = _of_polars(column, as_codes)
    elif is_a(column, "pyarrow", "Array", "ChunkedArray"):
        column = _of_arrow(column, as_codes)
    return column if isinstance(column, Coded) else _of_numpy(np.asarray(column), as_codes)


def has_long_integers(column: Any) -> bool:
    """Whether its first cells are integers with more digits than a float holds, as ids may be."""
    if isinstance(column, Coded):
        return False
    kind = column.dtype if hasattr(column, "dtype") else column.type
    if not str(kind).lower().startswith(("int64", "uint64")):
        return False
    cells = read(column[:100])
    return not isinstance(cells, Coded) and bool((np.abs(cells) >= 2.0**53).any())


def stacked(columns: Sequence[Any]) -> Array | Coded:
    """Concatenates copies of the columns."""
    parts = [read(column) for column in columns]
    if not (coded := [part for part in parts if isinstance(part, Coded)]):
        return np.concatenate(parts)  # type: ignore[arg-type]
    codes = []
    values: list[Any] = []
    for part in parts:
        own = part if isinstance(part, Coded) else codes_of(part)
        codes.append(np.where(own.codes < 0, -1, own.codes.astype(np.int64) + len(values)))
        values += own.spelled() if own.role == "dates" else list(own.values)
    return Coded(np.concatenate(codes), values, coded[0].role)


def codes_of(column: Any) -> Coded:
    cells = read(column, as_codes=True)
    assert isinstance(cells, Coded)
    return cells


def unmasked(array: Any) -> Array:
    if not np.ma.is_masked(array):
        return np.asarray(array)
    return np.ma.filled(array.astype(np.float64 if array.dtype.kind in "biuf" else object), np.nan)


def _of_numpy(array: Array, as_codes: bool) -> Array | Coded:
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported")
    if kind == "m":
        return _of_numpy(array / np.timedelta64(1, "s"), as_codes)
    if kind in "iuf" and not as_codes:
        return as_floats(array)
    if kind in "OT":
        return _of_objects(array.astype(object, copy=False), as_codes)
    if kind == "i" and (span := int(array.max()) - int(low := array.min())) < _FEW_WHOLE_NUMBERS:
        return Coded(array - low, low + np.arange(span + 1, dtype=array.dtype))  # without a search
    known = array == array
    values = np.unique(array if known.all() else array[known])
    codes = np.where(known, np.searchsorted(values, array), -1)
    return Coded(codes, values, "dates" if kind == "M" else None)


def _of_objects(array: Array, as_codes: bool) -> Array | Coded:
    cells = array.tolist()
    if not as_codes and set(map(type, cells)) <= {float, int, type(None)}:
        with contextlib.suppress(OverflowError):
            return array.astype(np.float64)
    try:
        distinct = dict.fromkeys(cells, -1)
    except TypeError:
        distinct = dict.fromkeys(map(spelled, cells), -1)  # this raises for the cell at fault
    missing = getattr(sys.modules.get("pandas"), "NA", None)
    values = [
        each for each in distinct if each is not None and each is not missing and each == each
    ]
    distinct.update(zip(values, range(len(values)), strict=True))
    return Coded(np.fromiter(map(distinct.__getitem__, cells), np.int64, len(cells)), values)


def with_offsets(column: Any) -> Any:
    """Converts times with a zone to text, which keeps their local dates. Other columns stay."""
    if is_a(column, "pandas", "Series") and getattr(column.dtype, "tz", None):
        return column.dt.strftime("%Y-%m-%d %H:%M:%S.%f%z")
    if is_a(column, "polars", "Series") and getattr(column.dtype, "time_zone", None):
        return column.dt.to_string("%Y-%m-%d %H:%M:%S%.f%z")
    if is_a(column, "pyarrow", "Array", "ChunkedArray") and getattr(column.type, "tz", None):
        return importlib.import_module("pyarrow.compute").strftime(column, "%Y-%m-%d %H:%M:%S%z")
    return column


def _of_pandas(series: Any, as_codes: bool) -> Array | Coded:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return series.to_numpy()  # type: ignore[no-any-return]
    if hasattr(dtype, "pyarrow_dtype"):
        return _of_arrow(sys.modules["pyarrow"].array(series), as_codes)
    if dtype.name == "category":
        return Coded(series.cat.codes.to_numpy(), series.cat.categories.tolist(), "categories")
    if dtype.name.startswith("period"):
        return _of_pandas(series.dt.to_timestamp(), as_codes)
    if dtype.kind == "M":
        return _of_pandas(series.dt.tz_convert(None), as_codes)
    if dtype.kind in "iuf" and not as_codes:
        return series.to_numpy(np.float64, na_value=np.nan)  # type: ignore[no-any-return]
    codes, values = series.factorize()
    return Coded(codes, values.tolist())


def _of_polars(series: Any, as_codes: bool) -> Array | Coded:
    polars = sys.modules["polars"]
    dtype = series.dtype
    if dtype.is_nested():
        raise TypeError(f"column {series.name!r} is of {dtype}, and not of single values")
    if dtype.is_float() or dtype in (polars.Date, polars.Datetime, polars.Duration, polars.Object):
        return series.to_numpy()  # type: ignore[no-any-return]
    if dtype.is_numeric() and not as_codes:
        return series.cast(polars.Float64).to_numpy()  # type: ignore[no-any-return]
    declared = dtype in (polars.Categorical, polars.Enum)
    if declared or dtype == polars.Null:
        series = series.cast(polars.String)
    values = series.drop_nulls().unique(maintain_order=True)
    places = polars.int_range(len(values), eager=True)
    codes = series.replace_strict(values, places, default=-1, return_dtype=polars.Int64)
    return Coded(codes.to_numpy(), values.to_list(), "categories" if declared else None)


def _of_arrow(array: Any, as_codes: bool) -> Array | Coded:
    arrow = sys.modules["pyarrow"]
    kind, types = array.type, arrow.types
    if isinstance(kind, arrow.BaseExtensionType) or types.is_nested(kind):
        raise TypeError(f"a column is of {kind}, and not of single values")
    if types.is_floating(kind) or (types.is_temporal(kind) and not types.is_time(kind)):
        return array.to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]
    if types.is_null(kind) or ((types.is_integer(kind) or types.is_decimal(kind)) and not as_codes):
        return _of_arrow(array.cast(arrow.float64(), safe=False), as_codes)
    coded = arrow.chunked_array([array]) if isinstance(array, arrow.Array) else array
    coded = coded.dictionary_encode().combine_chunks()
    codes = coded.indices.cast(arrow.int64()).fill_null(-1).to_numpy()
    values = ["" if value is None else value for value in coded.dictionary.to_pylist()]
    return Coded(codes, values, "categories" if types.is_dictionary(kind) else None)
