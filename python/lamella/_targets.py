"""Converts y and sample_weight, and maps a model's class names back to labels."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, column_or_1d

from ._columns import Array, Coded, as_floats, codes_of, is_a, read, unmasked
from ._features import Features


def columns_of(
    y: Any, rows: int, several: bool = False, expected: int = 0
) -> list[tuple[str, Any]]:
    """Splits y into its targets, each with its name or the empty string.

    `several` allows more than one target. `expected` is their number, or 0 if that is not known.
    """
    if sparse.issparse(y):
        y = y.toarray()
    if isinstance(y, np.ma.MaskedArray):
        y = unmasked(y)
    if is_a(y, "pandas", "Series") or is_a(y, "polars", "Series"):
        columns = [(y.name if isinstance(y.name, str) else "", y)]
    elif is_a(y, "pyarrow", "Array", "ChunkedArray"):
        columns = [("", y)]
    elif not several or (array := np.asarray(y)).ndim != 2 or array.shape[1] < 2:
        is_frame = is_a(y, "pandas", "DataFrame") or is_a(y, "polars", "DataFrame")
        name = y.columns[0] if is_frame and len(y.columns) == 1 else ""
        columns = [(name if isinstance(name, str) else "", column_or_1d(y, warn=True))]
    elif (frame := Features(y)).names:
        columns = list(zip(frame.training_names(), frame.columns, strict=True))
    else:
        columns = [("", column) for column in array.T]
    if (length := len(columns[0][1])) != rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: [{rows}, {length}]"
        )
    if expected and len(columns) != expected:
        raise ValueError(f"y has {len(columns)} columns, and the model has {expected} targets")
    return columns


def numbers(column: Any) -> Array:
    cells = read(column)
    if isinstance(cells, Coded):
        cells = cells.as_numbers(np.float64)
    return check_array(cells, ensure_2d=False, input_name="y")  # type: ignore[no-any-return]


def labels(column: Any, classes: Array | None = None) -> Coded:
    """Encodes labels as indices into `classes`, or else into the sorted labels that occur."""
    cells = codes_of(column)
    if cells.codes.min() < 0:
        raise ValueError("Input y contains NaN.")
    used = np.flatnonzero(np.bincount(cells.codes))
    found = _as_array(cells.values)[used]
    if found.dtype.kind == "f":
        check_array(found, ensure_2d=False, input_name="y")
    if classes is None:
        classes = sorted_classes(found)
    place_of = {label: place for place, label in enumerate(classes.tolist())}
    if unknown := [label for label in found.tolist() if label not in place_of]:
        raise ValueError(f"y has the label {unknown[0]!r}, which is not among {classes.tolist()}")
    places = np.zeros(len(cells.values), np.int64)
    places[used] = [place_of[label] for label in found.tolist()]
    in_order = (places[used] == used).all()
    return Coded(cells.codes if in_order else places[cells.codes], classes)


def sorted_classes(found: Any) -> Array:
    found = _as_array(found)
    if found.dtype.kind == "f" and (found != np.floor(found)).any():
        raise ValueError(
            "Unknown label type: continuous. A classifier needs classes; for a numeric target, use "
            "a regressor"
        )
    return np.unique(found)


def _as_array(values: Any) -> Array:
    """A list with text stays a list of objects, so that numbers among it are not made text."""
    has_text = isinstance(values, list) and any(isinstance(value, str) for value in values)
    return np.array(values, dtype=object) if has_text else np.asarray(values)


def weights(sample_weight: Any, rows: int) -> Array:
    array = unmasked(sample_weight).astype(np.float64, copy=False)
    if array.ndim == 0:
        array = np.full(rows, array)
    if array.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {array.shape}, and X has {rows} rows")
    if not array.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return as_floats(array)


def classes_named(names: Sequence[str], *, as_text: bool = False) -> Array:
    """Converts a model's classes from text to the values that pandas would read from a file."""
    if not as_text:
        if [name.lower() for name in names] == ["false", "true"]:
            return np.array([False, True])
        for kind in (int, float):
            with contextlib.suppress(ValueError):
                values = np.array([kind(name) for name in names if "_" not in name])
                if len(set(values[values == values])) == len(names):
                    return values
    return np.array(names, dtype=object)
