"""Recurrent nets (GRU, LSTM, Elman, Jordan and gamma), which label sequences or their steps."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score

from . import _core, _declared
from ._base import Job
from ._columns import Array, Coded, is_a
from ._declarations import RESTART_OPTIONS, Parameter
from ._features import FROM_LIST, Features, add_column, columns_named
from ._insights import Reasons
from ._nets import DescentEstimator, declare_net
from ._options import Settings
from ._tasks import ProbableClassifier, Regressor

CELLS = ("gru", "lstm", "elman", "jordan", "gamma")

_PARAMETERS = (
    Parameter("cell", f"Literal{list(CELLS)}".replace("'", '"'), "gru", "The recurrent cell."),
    Parameter(
        "sequence",
        "str | int | None",
        None,
        "If X is a table: the column that tells its sequences apart. Their steps are in the "
        "order of the rows.",
    ),
    Parameter(
        "label_per",
        'Literal["sequence", "step"] | None',
        None,
        "What gets a label. None is the sequence, unless y has one for each step of a list, or "
        "changes within a sequence of a table.",
    ),
)

for _name, _classes in (("RecurrentClassifier", True), ("RecurrentRegressor", False)):
    declare_net(
        _name,
        "gru",
        _PARAMETERS,
        classes=_classes,
        variants=CELLS,
        shared=[*RESTART_OPTIONS, "checkpoint", "resume"],
        without=["select", "select-count"],
        positional=["cell", "hidden_layer_sizes"],
        helps={
            "activation": "For elman, jordan and gamma: the activation function. Auto is tanh.",
            "taps": "For gamma: the leaky integrators in the memory of each input. Auto is 8.",
            "context-decay": "For jordan: the fraction of the state that is kept. Auto is 0.9.",
        },
    )


def _lengths(X: Any) -> Array | None:
    """Returns each sequence's length, or None unless X is a list of matrices or a 3-D array."""
    listed = isinstance(X, list | tuple) and len(X) > 0 and np.ndim(X[0]) == 2
    if not listed and getattr(X, "ndim", 0) != 3:
        return None
    lengths = np.array([len(each) for each in X])
    if not lengths.all():
        raise ValueError(f"sequence {lengths.argmin()} of X has no steps")
    return lengths


def _concatenated(X: Any) -> Any:
    """Concatenates the steps of all the sequences. Data frames are aligned by column name."""
    if is_a(X[0], "pandas", "DataFrame"):
        return sys.modules["pandas"].concat(X, ignore_index=True)
    if is_a(X[0], "polars", "DataFrame"):
        return sys.modules["polars"].concat(X, how="diagonal_relaxed")
    if is_a(X[0], "pyarrow", "Table"):
        return sys.modules["pyarrow"].concat_tables(X, promote_options="permissive")
    return np.concatenate(list(X))


def _sequence_ids(lengths: Array) -> Coded:
    """Returns a categorical column that gives each step the index of its sequence."""
    return Coded(np.repeat(np.arange(len(lengths)), lengths), list(range(len(lengths))))


class RecurrentEstimator(DescentEstimator):
    """The base of both recurrent estimators. It converts lists of sequences to and from tables."""

    cell: Any
    sequence: Any
    label_per: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fits the net to sequences.

        X may be a list of matrices or data frames with a row for each step, or a 3-D array. The
        other arguments then have a value for each sequence, or for each of its steps. X may also
        be one table with a `sequence` column, and they then have a value for each row. A step of
        weight 0 is an input without a label.
        """
        return super().fit(X, y, sample_weight, groups)

    def step(self, X: Any, state: _core.State) -> Any:
        """Takes the next rows of one live sequence, and predicts after each.

        Begin each sequence with a new `lamella.State()`, which this method updates in place.
        """
        return self._joined_targets(self._stepped(self._fitted().step, X, state))

    def _stepped(self, method: Any, X: Any, state: _core.State) -> Any:
        table, _ = super()._table(np.atleast_2d(X) if np.ndim(X) == 1 else X)
        return self._call_model(lambda: method(table, state))

    def _is_per_step(self, values: Any, lengths: Array) -> bool:
        sizes = (np.shape(own)[:1] for own in values)
        return self.label_per != "sequence" and list(sizes) == [(n,) for n in lengths]

    def _for_rows(self, values: Any, lengths: Array) -> Array | None:
        """Expands values given for each sequence, or for each step, to one for each row."""
        if values is None:
            return None
        if len(values) != len(lengths):
            raise ValueError(f"X has {len(lengths)} sequences, but there are {len(values)} values")
        if self._is_per_step(values, lengths):
            return np.concatenate(list(values))
        return np.repeat(np.asarray(values), lengths, axis=0)

    def _settings(self, features: Features) -> Settings:
        if self.cell not in CELLS:
            raise ValueError(f"cell must be one of {', '.join(CELLS)}, not {self.cell!r}")
        settings = super()._settings(features) | {"learner": self.cell}
        for name in columns_named(self.sequence, features.training_names(), "sequence"):
            settings["sequence"] = name
        if self.label_per is not None:
            settings["label-per"] = self.label_per
        return settings

    def _job(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Job:
        if (lengths := _lengths(X)) is None:
            return super()._job(X, y, sample_weight, groups)
        given = (self._for_rows(values, lengths) for values in (y, sample_weight, groups))
        job = super()._job(_concatenated(X), *given)
        job.tags |= FROM_LIST
        job.settings["sequence"] = job.add("sequence", _sequence_ids(lengths))
        per = "step" if self._is_per_step(y, lengths) else "sequence"
        job.settings.setdefault("label-per", per)
        return job

    def _restore(self, settings: Settings) -> None:
        super()._restore(settings)
        info = self._model.info
        self.cell = info.learner
        if info.sequences is not None and info.sequences.column in self._layout.names:
            self.sequence = info.sequences.column if info.has_header else None

    def _rows(self, X: Any) -> Any:
        if self._model.info.sequences is None:
            return super()._rows(X)
        return self._table(X)[0]

    def _table(self, X: Any) -> tuple[_core.Table, int]:
        """Returns X as a table. A model fitted to a list takes a lone matrix as one sequence."""
        sequences, lengths = self._fitted().info.sequences, _lengths(X)
        if sequences is None:
            return super()._table(X)
        rows = X if lengths is None else _concatenated(X)
        table, count = super()._table(rows)
        is_known = sequences.column in self._layout.names
        if is_known and (lengths is None or sequences.column in (Features(rows).names or [])):
            return table, count
        ids = _sequence_ids(np.array([count]) if lengths is None else lengths)
        add_column(table, sequences.column, ids)
        return table, count

    def _labelled(self, X: Any, y: Any, sample_weight: Any) -> tuple[_core.Table, str]:
        if (lengths := _lengths(X)) is not None:
            y, sample_weight = self._for_rows(y, lengths), self._for_rows(sample_weight, lengths)
        return super()._labelled(X, y, sample_weight)

    def _nested(self, X: Any, predictions: Any) -> Any:
        """Regroups predictions for rows into one for each sequence, or an array for each."""
        sequences = self._model.info.sequences
        if (lengths := _lengths(X)) is None or sequences is None:
            return predictions
        if isinstance(predictions, list):
            return [self._nested(X, own) for own in predictions]
        ends = np.cumsum(lengths)
        if sequences.label_per == "sequence":
            return predictions[ends - 1]
        each = np.split(predictions, ends[:-1])
        return each if isinstance(X, list | tuple) else np.stack(each)

    def predict(self, X: Any) -> Any:
        """Predicts for each sequence or each step, in the form that y had in `fit`.

        A table gets a prediction for each row. If whole sequences are labelled, every row of a
        sequence gets that sequence's prediction.
        """
        return self._nested(X, self._joined_targets(self._call_on_rows(self._fitted().predict, X)))

    def explain(self, X: Any, reasons: int = 3) -> Any:
        """Explains each prediction of `predict`. A column is changed at all steps at once."""
        found = super().explain(X, reasons)
        if isinstance(found, list):
            return [Reasons(*self._nested(X, list(own))) for own in found]
        return Reasons(*self._nested(X, list(found)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns the accuracy or R² over all the predictions of `predict`."""
        predictions = self.predict(X)
        if (lengths := _lengths(X)) is not None and self._is_per_step(y, lengths):
            predictions, y, sample_weight = (
                self._for_rows(each, lengths) for each in (predictions, y, sample_weight)
            )
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(y, predictions, sample_weight=sample_weight))


class RecurrentClassifier(
    _declared.RecurrentClassifierParameters, RecurrentEstimator, ProbableClassifier
):
    """A recurrent net that gives a class to each sequence, or to each step."""

    def step_proba(self, X: Any, state: _core.State) -> Any:
        """Works like `step`, but returns the probability of each class."""
        return self._arranged(self._stepped(self._fitted().step_class_scores, X, state))

    def _probabilities(self, X: Any) -> Any:
        return self._nested(X, super()._probabilities(X))


class RecurrentRegressor(_declared.RecurrentRegressorParameters, RecurrentEstimator, Regressor):
    """A recurrent net that predicts a number for each sequence or step, or for a `Forecaster`."""

    def _as_predictions(self, X: Any, each: Sequence[Array]) -> Any:
        return self._nested(X, super()._as_predictions(X, each))

    def _at_actual_values(self, method: Callable[..., Array], X: Any, y: Any) -> Array:
        if (lengths := _lengths(X)) is not None:
            y = self._for_rows(y, lengths)
        return super()._at_actual_values(method, X, y)
