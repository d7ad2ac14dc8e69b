"""Recurrent nets, which label sequences or their steps."""

from typing import Any, Self

import numpy as np

from . import _core, _declared
from ._base import Job
from ._columns import Array
from ._declarations import CELLS
from ._features import Features, columns_named
from ._nets import DescentEstimator
from ._options import Settings
from ._tasks import ProbableClassifier, Regressor


def _lengths(X: Any) -> Array | None:
    """Of each sequence, if X is a list of matrices or has three dimensions."""
    listed = isinstance(X, list | tuple) and len(X) > 0 and np.ndim(X[0]) == 2
    if not listed and getattr(X, "ndim", 0) != 3:
        return None
    lengths = np.array([len(each) for each in X])
    if not lengths.all():
        raise ValueError(f"sequence {lengths.argmin()} of X has no steps")
    return lengths


def _stacked(X: Any, lengths: Array, place: int | None = None) -> Array:
    """One matrix, with the number of each row's sequence as that column, or as the last."""
    rows = np.concatenate([np.asarray(each, dtype=float) for each in X])
    numbers = np.repeat(np.arange(len(lengths)), lengths)
    return np.insert(rows, rows.shape[1] if place is None else place, numbers, axis=1)


def _is_per_step(values: Any, lengths: Array) -> bool:
    return all(np.shape(own)[:1] == (n,) for own, n in zip(values, lengths, strict=False))


def _for_rows(values: Any, lengths: Array) -> Array | None:
    """From a value for each sequence, or for each of its steps."""
    if values is None:
        return None
    if len(values) != len(lengths):
        raise ValueError(f"X has {len(lengths)} sequences, but there are {len(values)} values")
    if _is_per_step(values, lengths):
        return np.concatenate(list(values))
    return np.repeat(np.asarray(values), lengths, axis=0)


class RecurrentEstimator(DescentEstimator):
    cell: str
    sequence: Any
    label_per: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learns from the sequences.

        X is a list of matrices of steps x inputs, or an array of three dimensions, and the other
        arguments have a value for each sequence or for each of its steps. Or else X is a table
        with a `sequence` column, and they have one for each row. A step of weight 0 has no label.
        """
        return super().fit(X, y, sample_weight, groups)

    def step(self, X: Any, state: _core.State) -> Any:
        """Takes the next rows of one live sequence, and predicts after each.

        Begin each sequence with a new `lamella.State()`, which this brings up to date.
        """
        return self._answers(self._stepped(self._fitted().step, X, state))

    def _stepped(self, method: Any, X: Any, state: _core.State) -> Any:
        if np.ndim(X) == 1:
            X = np.asarray(X)[np.newaxis]
        if Features(X).names is None and np.shape(X)[1] == self._layout.width - 1:
            X = _stacked([X], np.array([len(X)]), self._place_of_sequence())
        return self._consult(lambda: method(self._table(X)[0], state))

    def _place_of_sequence(self) -> int:
        if (sequences := self._fitted().info.sequences) is None:
            raise ValueError("the model was not trained on sequences")
        return self._layout.names.index(sequences.column)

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
        given = (_for_rows(values, lengths) for values in (y, sample_weight, groups))
        job = super()._job(_stacked(X, lengths), *given)
        job.settings["sequence"] = job.features.training_names()[-1]
        job.settings.setdefault("label-per", "step" if _is_per_step(y, lengths) else "sequence")
        return job

    def _restore(self, settings: Settings) -> None:
        super()._restore(settings)
        info = self._model.info
        self.cell = info.learner
        if info.sequences is not None and info.has_header:
            self.sequence = info.sequences.column

    def _rows(self, X: Any) -> Any:
        if self._model.info.sequences is None:
            return super()._rows(X)
        return self._table(X)[0]

    def _table(self, X: Any) -> tuple[_core.Table, int]:
        if (lengths := _lengths(X)) is not None:
            X = _stacked(X, lengths, self._place_of_sequence())
        return super()._table(X)

    def _nested(self, X: Any, answers: Any) -> Any:
        """The answers for the rows of X, in the form that its labels have."""
        sequences = self._model.info.sequences
        if (lengths := _lengths(X)) is None or sequences is None:
            return answers
        if isinstance(answers, list):
            return [self._nested(X, own) for own in answers]
        ends = np.cumsum(lengths)
        if sequences.label_per == "sequence":
            return answers[ends - 1]
        each = np.split(answers, ends[:-1])
        return each if isinstance(X, list | tuple) else np.stack(each)

    def predict(self, X: Any) -> Any:
        """An answer for each sequence or step, as in `fit`.

        A table gets one for each row. With one label for a sequence, all its rows get that.
        """
        return self._nested(X, self._answers(self._ask(self._fitted().predict, X)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy or R² of `predict`, over all its answers."""
        if (lengths := _lengths(X)) is not None and _is_per_step(y, lengths):
            X = _stacked(X, lengths, self._place_of_sequence())
            y, sample_weight = _for_rows(y, lengths), _for_rows(sample_weight, lengths)
        return float(super().score(X, y, sample_weight))


class RecurrentClassifier(
    _declared.RecurrentClassifierParameters, RecurrentEstimator, ProbableClassifier
):
    """A recurrent net that gives a class to each sequence, or to each step."""

    def step_proba(self, X: Any, state: _core.State) -> Any:
        """As `step`, with each class's probability."""
        return self._arranged(self._stepped(self._fitted().step_rate, X, state))

    def _probabilities(self, X: Any) -> Any:
        return self._nested(X, super()._probabilities(X))


class RecurrentRegressor(_declared.RecurrentRegressorParameters, RecurrentEstimator, Regressor):
    """A recurrent net that gives a quantity to each sequence or step, or serves a `Forecaster`."""
