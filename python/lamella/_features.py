"""Converts X, from any supported library, to the table that the C++ library takes."""

import copy
import itertools
import numbers
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from . import _core
from ._columns import Array, Coded, as_floats, has_long_integers, is_a, read, stacked, unmasked
from ._messages import warn
from ._options import Settings, join_list, split_list

SPARSE_NAME = "features"  # as in a LIBSVM file
FROM_LIST = {"python.sequences": "list"}  # the tag of a model fitted to a list of sequences


class Features:
    """X, as either a matrix of numbers, dense or sparse, or a list of columns of any kind."""

    rows: int
    width: int

    def __init__(self, X: Any, *, fewest_rows: int = 1) -> None:
        self.matrix: Any = None
        self.columns: list[Any] = []
        names: Sequence[Any] = ()
        if is_a(X, "pandas", "DataFrame"):
            names, self.columns = X.columns, [column for _, column in X.items()]
        elif is_a(X, "polars", "DataFrame"):
            names, self.columns = X.columns, X.get_columns()
        elif is_a(X, "pyarrow", "Table", "RecordBatch"):
            names, self.columns = X.column_names, X.columns
        elif isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
            names, self.columns = X.dtype.names, [X[name] for name in X.dtype.names]
        else:
            self._take_array(X, fewest_rows)

        named = any(isinstance(name, str) for name in names)
        self.names = [str(name) for name in names] if named else None
        if self.matrix is not None:
            self.rows, self.width = self.matrix.shape
        else:
            self.rows, self.width = len(self.columns[0]) if self.columns else 0, len(self.columns)
        if self.rows < fewest_rows or self.width == 0:
            raise ValueError(
                f"X has {self.rows} sample(s) and {self.width} feature(s), while a minimum of "
                f"{fewest_rows} and 1 is required"
            )

    def _take_array(self, X: Any, fewest_rows: int) -> None:
        if isinstance(X, np.ma.MaskedArray):
            X = unmasked(X)
        if isinstance(X, list | tuple) and np.asarray(X[:1]).dtype.kind in "US":
            X = np.array(X, dtype=object)  # or numbers would become text too
        if sparse.issparse(X) and hasattr(X, "check_format"):
            type(X)(X).check_format()  # SciPy's conversions trust the indices
        X = check_array(
            X,
            accept_sparse="csr",
            dtype=None,
            ensure_all_finite=False,
            ensure_min_samples=fewest_rows,
        )
        if sparse.issparse(X):
            self.matrix = X if X.has_canonical_format else X.copy()
            self.matrix.sum_duplicates()
        elif X.dtype.kind in "biuf":
            self.matrix = as_floats(X)
        else:
            self.columns = list(X.T)

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.matrix))

    def numbers(self) -> Any:
        """Returns X as one matrix, or None unless all the columns are numbers or booleans."""
        if self.matrix is not None:
            return self.matrix
        arrays = []
        for column in self.columns:
            try:
                cells = _booleans_as_numbers(read(column))
            except (TypeError, UnicodeError):  # such as lists, in a column that may be ignored
                return None
            if isinstance(cells, Coded):
                return None
            arrays.append(cells)
        return np.column_stack(arrays)

    def only_numbers(self) -> Any:
        if (matrix := self.numbers()) is None:
            raise ValueError("the model was trained on a matrix, so X must be all numbers")
        return matrix

    def without(self, names: Collection[str]) -> "Features":
        """Returns a copy with missing values in these columns, so that they are never converted."""
        if not names or self.matrix is not None:
            return self
        blank = np.full(self.rows, np.nan, np.float32)
        other = copy.copy(self)
        other.columns = [
            blank if name in names else column
            for name, column in zip(self.training_names(), self.columns, strict=True)
        ]
        return other

    def long_integers(self) -> set[str]:
        """Returns the named columns that would lose digits as floats."""
        columns = zip(self.names or [], self.columns, strict=False)
        return {name for name, column in columns if has_long_integers(column)}

    def add_to(
        self,
        table: _core.Table,
        names: Sequence[str | None],
        *,
        as_text: Collection[str],
        booleans_as_numbers: bool = False,
    ) -> dict[str, str]:
        """Adds the columns that are given names, and returns the roles that their types declare."""
        if self.matrix is not None:
            table.add_numbers([name or "" for name in names], _dense(self.matrix))
            return {}
        roles: dict[str, str] = {}
        for name, column in zip(names, self.columns, strict=True):
            if name is None:
                continue
            try:
                cells = read(column, as_codes=name in as_text)
                added = _booleans_as_numbers(cells) if booleans_as_numbers else cells
                add_column(table, name, added)
            except TypeError as error:
                raise TypeError(f"{error}; convert the column {name!r}, or ignore it") from None
            if isinstance(cells, Coded) and cells.role:
                roles[name] = cells.role
        return roles

    def add_as_sparse(self, table: _core.Table, name: str, first_index: int = 1) -> None:
        matrix = self.matrix if self.is_sparse else sparse.csr_array(self.only_numbers())
        values = as_floats(matrix.data)
        table.add_sparse(name, matrix.indptr, matrix.indices, values, self.width, first_index)

    def after(self, earlier: "Features | None") -> "Features":
        """Returns a copy of the earlier rows and then these, which must have the same columns."""
        parts = [self] if earlier is None else [earlier, self]
        both = copy.copy(parts[0])
        both.rows = sum(part.rows for part in parts)
        if both.is_sparse:
            both.matrix = sparse.vstack([sparse.csr_array(p.only_numbers()) for p in parts], "csr")
            both.matrix = both.matrix.copy()
        elif all(part.matrix is not None for part in parts):
            both.matrix = np.vstack([_dense(part.matrix) for part in parts])
        else:
            columns = [p.columns if p.matrix is None else _dense(p.matrix).T for p in parts]
            both.matrix, both.columns = None, [stacked(own) for own in zip(*columns, strict=True)]
        return both

    def training_names(self) -> list[str]:
        """Returns the columns' names. As in a file, unnamed columns are numbered from 1."""
        if self.names is None:
            return [SPARSE_NAME] if self.is_sparse else [str(i + 1) for i in range(self.width)]
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise ValueError(f"X has several columns named {repeated[0]!r}")
        return self.names


def columns_named(given: Any, names: list[str], parameter: str) -> list[str]:
    """Resolves a parameter that holds names, positions from 0, a mask, a single column or None."""
    if given is None:
        return []
    items = [given] if np.isscalar(given) else list(given)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(f"{parameter} is a mask of {len(items)}, for {len(names)} columns")
        return list(itertools.compress(names, items))
    for item in items:
        if isinstance(item, int | np.integer) and not -len(names) <= item < len(names):
            raise ValueError(f"{parameter} has {item}, but X has {len(names)} columns")
    return [names[item] if isinstance(item, int | np.integer) else str(item) for item in items]


def monotone_text(given: Any, names: list[str]) -> str:
    """Spells `monotonic_cst`, a mapping from columns or a value for each, as `--monotone`."""
    words = {1: "up", -1: "down", 0: "", "up": "up", "down": "down"}
    if hasattr(given, "items"):
        pairs = list(given.items())
        names = columns_named([column for column, _ in pairs], names, "monotonic_cst")
        values = [value for _, value in pairs]
    elif np.shape(given) == (len(names),):
        values = list(given)
    else:
        raise ValueError(
            f"monotonic_cst must be a mapping, or have a value for each of X's {len(names)} columns"
        )
    for value in values:
        if not isinstance(value, numbers.Real | str) or value not in words:
            raise ValueError(f"monotonic_cst takes 1 or 'up', -1 or 'down', and 0, not {value!r}")
    directions = zip(names, (words[value] for value in values), strict=True)
    return join_list(f"{name}={direction}" for name, direction in directions if direction)


def monotonic_cst(text: str) -> dict[str, int]:
    """Reads the value of `--monotone`."""
    items = (item.rpartition("=") for item in split_list(text))
    return {name: 1 if direction == "up" else -1 for name, _, direction in items}


def add_column(table: _core.Table, name: str, cells: Array | Coded) -> None:
    if isinstance(cells, Coded):
        table.add_text(name, np.ascontiguousarray(cells.codes, np.int64), cells.spelled())
    else:
        table.add_numbers([name], cells[:, np.newaxis])


def _dense(matrix: Any) -> Array:
    return as_floats(matrix.toarray()) if sparse.issparse(matrix) else matrix


def _booleans_as_numbers(cells: Array | Coded) -> Array | Coded:
    if isinstance(cells, Coded) and all(isinstance(v, bool | np.bool_) for v in cells.values):
        return cells.as_numbers(np.float32)
    return cells


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


class Layout:
    """The columns that a model expects of X."""

    def __init__(self, info: _core.ModelInfo) -> None:
        columns = [column for column in info.columns if column.is_feature]
        if FROM_LIST.items() <= info.tags.items():
            columns = [column for column in columns if column.kind != "sequence"]
        self.names = [column.name for column in columns]
        self.width = sum(column.width for column in columns)
        self.inputs = {column.name for column in columns if column.is_input}
        self.text = {c.name for c in columns if c.is_input and c.kind not in ("number", "date")}
        if info.sequences is not None:
            self.inputs |= {c.name for c in columns if c.kind in ("sequence", "time")}
            self.text.add(info.sequences.column)
        packed = [column for column in columns if column.kind in ("dense", "sparse")]
        self.is_packed = bool(packed)
        self.is_sparse = self.is_packed and packed[0].kind == "sparse"
        self.first_index = packed[0].first_index if packed else 1
        self.open_ended = self.is_packed and packed[0].open_ended
        self.is_named = info.has_header and not packed
        self.takes_matrices = not self.is_named and not self.is_sparse

    def rows(self, features: Features, owner: str, reading: Settings) -> _core.Table | Array:
        """Converts X to the form that is quickest to predict from."""
        if self.is_sparse or (features.matrix is None and not self.is_packed):
            return self.table(features, owner, reading)
        self._check_positions(features, owner)
        return _dense(features.only_numbers())

    def table(self, features: Features, owner: str, reading: Settings) -> _core.Table:
        table = _core.Table(True, reading)
        names: Sequence[str | None] = self.names
        if self.is_named and features.names is not None:
            names = features.training_names()
            if self.inputs <= set(names):
                names = [name if name in self.inputs else None for name in names]
            else:  # the library matches names loosely, and lists them all if one is absent
                features = features.without(self._unused(features.training_names()))
        else:
            self._check_positions(features, owner)
            if features.matrix is None and not self.is_packed:
                names = [name if name in self.inputs else None for name in self.names]
        if self.is_sparse:
            features.add_as_sparse(table, self.names[0], self.first_index)
        elif self.is_packed:
            table.add_dense(self.names[0], _dense(features.only_numbers()))
        else:
            features.add_to(table, names, as_text=self.text)
        return table

    def _unused(self, names: list[str]) -> set[str]:
        folded = set(map(_folded, self.inputs))
        return {name for name in names if _folded(name) not in folded}

    def _check_positions(self, features: Features, owner: str) -> None:
        if features.width != self.width and not self.open_ended:
            raise ValueError(
                f"X has {features.width} features, but {owner} is expecting {self.width} features "
                "as input."
            )
        if self.is_named:
            found = "X does not have valid feature names"
            warn(UserWarning(f"{found}, but {owner} was fitted with feature names"))
        elif features.names is not None:
            warn(UserWarning(f"X has feature names, but {owner} was fitted without feature names"))
