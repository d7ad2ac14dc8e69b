"""The C++ library, as src/python binds it.

Its errors are ValueErrors with an attribute `diagnostic`, which `Spelling.call` translates.
"""

import enum
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# A matrix is aligned, of float32 or float64, and has the model's features in their order.
_Rows: TypeAlias = Table | NDArray[Any]
# The severity, the code, and the message in pieces that alternate between text and option names.
_Diagnostics: TypeAlias = list[tuple[str, str, list[str]]]
_Doubles: TypeAlias = NDArray[np.float64]

version: str

class Table:
    def __init__(self, has_header: bool, reading: Mapping[str, str]) -> None: ...
    def add_numbers(self, names: Sequence[str], array: NDArray[Any]) -> None:
        """Adds each column of a matrix, which it keeps and does not copy."""
    def add_dense(self, name: str, array: NDArray[Any]) -> None: ...
    def add_text(self, name: str, codes: NDArray[Any], categories: Sequence[str]) -> None:
        """A code of -1 is a missing value."""
    def add_sparse(
        self,
        name: str,
        starts: NDArray[Any],
        indices: NDArray[Any],
        values: NDArray[Any],
        width: int,
        first_index: int,
    ) -> None: ...

class ColumnInfo:
    name: str
    kind: str
    is_input: bool
    is_feature: bool
    width: int
    first_index: int
    open_ended: bool

class TargetInfo:
    name: str
    classes: list[str]
    costs: list[float]  # actual x predicted classes, or empty
    family: str  # of its distributions
    centre: float
    scale: float

class Distributions:
    """One target's predicted distribution for each row. Each method gives a value for each."""

    def __len__(self) -> int: ...
    def interval(self, coverage: float) -> tuple[_Doubles, _Doubles]: ...
    def quantile(self, level: float) -> _Doubles: ...
    def exceedance(self, value: float) -> _Doubles: ...
    def crps(self, actual: _Doubles) -> _Doubles: ...
    def log_likelihood(self, actual: _Doubles) -> _Doubles: ...

class SequenceInfo:
    column: str
    label_per: str

class State:
    """The state that `step` keeps for one live sequence or series. Copies are independent."""

class SeriesInfo:
    time: list[str]
    sequence: str
    ahead: list[str]
    has_dates: bool
    linear_path: bool
    season: int
    lags: int

class ModelInfo:
    series: SeriesInfo | None
    sequences: SequenceInfo | None
    learner: str
    settings: dict[str, str]
    preparation: dict[str, str]
    tags: dict[str, str]
    targets: list[TargetInfo]
    columns: list[ColumnInfo]
    has_header: bool
    has_probabilities: bool
    seed: int
    training_rows: int
    stop_reason: str
    training_losses: list[float]
    validation_losses: list[float]

class Model:
    info: ModelInfo
    members: list[Model]
    shares: list[float]
    @staticmethod
    def load(path: str | PathLike[str]) -> Model: ...
    @staticmethod
    def join(members: Sequence[Model]) -> Model: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    def predict(self, rows: _Rows, jobs: int | None) -> tuple[list[NDArray[Any]], _Diagnostics]:
        """For each target, its values or the indices of its classes."""
    def class_scores(self, rows: _Rows, jobs: int | None) -> tuple[list[_Doubles], _Diagnostics]:
        """For each target, its classes' probabilities, or else their scores."""
    def distributions(
        self, rows: _Rows, jobs: int | None
    ) -> tuple[list[Distributions], _Diagnostics]: ...
    def step(self, table: Table, state: State) -> tuple[list[NDArray[Any]], _Diagnostics]: ...
    def step_class_scores(
        self, table: Table, state: State
    ) -> tuple[list[_Doubles], _Diagnostics]: ...
    def decide(self, rows: _Rows, jobs: int | None) -> tuple[_Doubles, _Diagnostics]: ...
    def explain(
        self, table: Table, count: int, jobs: int | None
    ) -> tuple[list[tuple[list[str], _Doubles]], _Diagnostics]:
        """For each target, the columns and their effects, row after row."""
    def evaluate(
        self, table: Table, settings: Mapping[str, str], jobs: int | None
    ) -> tuple[str, _Diagnostics]:
        """The JSON of `lamella evaluate`."""
    def report(
        self, table: Table, settings: Mapping[str, str], jobs: int | None
    ) -> tuple[tuple[str, list[str]], _Diagnostics]:
        """The page, and the sentences of its verdict."""
    def slopes(
        self, table: Table, jobs: int | None
    ) -> tuple[tuple[list[str], _Doubles], _Diagnostics]:
        """The names of the input gradients, and their values as rows x names."""
    def activations(
        self, table: Table, layers: Sequence[str], jobs: int | None
    ) -> tuple[tuple[list[str], _Doubles], _Diagnostics]:
        """The names of the units, and their activations as rows x names."""
    def forecast(
        self, table: Table, steps: int, interval: float | None, jobs: int | None
    ) -> tuple[tuple[list[str], list[str], list[str], list[tuple[list[float], ...]]], _Diagnostics]:
        """The header, each row's series and time, and each target's values and interval bounds."""
    def layers(self) -> list[tuple[str, int, str]]:
        """Each layer's name and size, and the name of its weight tensor if it has one."""
    def weights(self) -> dict[str, NDArray[Any]]: ...
    def inputs(self) -> tuple[list[str], NDArray[np.int64], _Doubles, _Doubles]:
        """The encoded inputs' names, positions among the features or -1, centres and scales."""

class TrainOptions:
    labels: list[list[str]]
    tags: dict[str, str]
    start: Model | None
    more_to_come: bool
    def __init__(self, settings: Mapping[str, str], plain_numbers: bool) -> None: ...

class Trained:
    model: Model
    epochs: int
    kept_epoch: int
    steps: list[int]
    support: NDArray[np.int64]
    validation_score: float | None
    diagnostics: _Diagnostics

class ValueKind(enum.Enum):
    TEXT = ...
    TEXT_LIST = ...
    FLAG = ...
    WORD = ...
    WHOLE = ...
    WHOLE_PAIR = ...
    WHOLE_LIST = ...
    REAL = ...
    REAL_LIST = ...
    SIZE = ...
    COLUMN = ...
    COLUMN_LIST = ...
    FILE = ...
    NET = ...

def net_text(file_or_text: str) -> str: ...
def windows(words: Sequence[str], size: int) -> list[list[str]]: ...
def vote_scores(decisions: _Doubles, classes: int) -> _Doubles:
    """Turns an SVM's decisions, as rows x pairs of classes, into scores as rows x classes."""

def options(
    learner: str, settings: Mapping[str, str]
) -> list[tuple[str, ValueKind, list[str], list[str], str, bool]]:
    """Each option's name, kind, words, help in pieces, default, and whether it is the learner's."""

def train(
    table: Table,
    options: TrainOptions,
    jobs: int | None,
    show: Callable[[float, str], None] | None,
) -> tuple[Trained, BaseException | None]:
    """Also returns the exception that Python raised meanwhile, if that cut the run short."""

def ranges(learner: str, settings: Mapping[str, str]) -> dict[str, str]:
    """The options that a search varies."""

def cross_validate(
    table: Table,
    contenders: Sequence[TrainOptions],
    settings: Mapping[str, str],
    jobs: int | None,
    show: Callable[[float, str], None] | None,
) -> tuple[
    str, str, NDArray[np.int64], list[tuple[list[NDArray[Any]], list[_Doubles]]], _Diagnostics
]:
    """The JSON, the summary, a row and a fold for each prediction, what `predict` and
    `class_scores` would give for each contender, and the diagnostics."""

def tune(
    table: Table,
    training: TrainOptions,
    learners: Sequence[str],
    cells: Sequence[Mapping[str, str]],
    settings: Mapping[str, str],
    jobs: int | None,
    show: Callable[[float, str], None] | None,
) -> tuple[Model, str, str, _Diagnostics, BaseException | None]:
    """The model, the JSON, the summary, the diagnostics, and what Python raised meanwhile."""

def export(
    model: Model,
    path: str | PathLike[str],
    settings: dict[str, str],
    rows: Table | None,
    jobs: int | None,
) -> tuple[list[str], _Diagnostics]:
    """Writes the files, and returns its findings."""

def write_text(path: str | PathLike[str], text: str) -> None:
    """Replaces a file only once all of the text is on disk."""

def export_inputs(model: Model, rows: Table) -> dict[str, NDArray[Any] | list[str]]: ...
