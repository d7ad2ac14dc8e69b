"""The online linear models, which learn a row at a time and have `partial_fit`."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from . import _core, _declared, _targets
from ._base import Job
from ._columns import Array, unmasked
from ._declarations import (
    CLASS_WEIGHT,
    DECISION_OPTIONS,
    EXPOSURE,
    FILE_OPTIONS,
    REGRESSION_OPTIONS,
    RESTART_OPTIONS,
    Parameter,
    declare,
)
from ._features import Features
from ._linear import FIT_INTERCEPT, Linear, LinearClassifier
from ._options import NAMES, Settings
from ._tasks import ProbableClassifier, Regressor

_ROWS_TO_SETTLE_BY = 256

# The options that the first fit fixes for all later fits of the same model.
_SETTLED = [
    *("scale", "initial-weights", "exposure"),
    *("word-ngrams", "char-ngrams", "vocabulary", "hash", "idf"),
]

_WARM_START = Parameter("warm_start", "bool", False, "Whether fit continues from the last fit.")


def _declare(
    name: str, learner: str, *own: Parameter, shared: Sequence[str] = (), **more: Any
) -> None:
    shared = [*RESTART_OPTIONS, *FILE_OPTIONS, *shared]
    declare(name, learner, [*own, _WARM_START], shared=shared, **more)


_declare(
    "OnlineLogisticRegression",
    "logistic",
    FIT_INTERCEPT,
    CLASS_WEIGHT,
    shared=[*DECISION_OPTIONS, "monotone"],
    settings={"stream": "true"},
)
_declare(
    "Perceptron",
    "perceptron",
    FIT_INTERCEPT,
    CLASS_WEIGHT,
    defaults={"one_vs_rest": True},
    names={**NAMES, "min-improvement": "tol"},
)
_declare("Winnow", "winnow", CLASS_WEIGHT)
_declare(
    "LMSClassifier",
    "lms",
    FIT_INTERCEPT,
    CLASS_WEIGHT,
    shared=["monotone"],
    without=["loss", *REGRESSION_OPTIONS],
)
_declare("LMSRegressor", "lms", FIT_INTERCEPT, EXPOSURE, shared=["exposure", "monotone"])


class _Early(NamedTuple):
    """The first few rows of partial_fit. Each call refits them from scratch, until there are
    enough to fix the columns' kinds and scales.
    """

    features: Features
    y: Any
    weights: Array
    settings: Settings


def _flat(y: Any) -> Array:
    array = unmasked(y)
    return array[:, 0] if array.shape[1:] == (1,) else array


class Online(Linear):
    """The base of the online models. It continues training from an earlier fit."""

    warm_start: bool
    _early: _Early | None

    def _job(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Job:
        if self.warm_start and self.__sklearn_is_fitted__():
            return self._later_job(Features(X), y, sample_weight, groups)
        return super()._job(X, y, sample_weight, groups)

    def _later_job(self, features: Features, y: Any, sample_weight: Any, groups: Any) -> Job:
        settings = {k: v for k, v in self._settings(features).items() if k not in _SETTLED}
        job = Job(features, self._table_of(features), self._layout.inputs, settings)
        job.start, job.classes = self._model, getattr(self, "_classes", [])
        job.target_names = [target.name for target in self._model.info.targets]
        self._add_targets(job, y)
        weighted = any(column.kind == "weight" for column in self._model.info.columns)
        self._add_roles(job, 1 if weighted and sample_weight is None else sample_weight, groups)
        return job

    def _partial_fit(self, X: Any, y: Any, classes: list[Array], sample_weight: Any) -> Self:
        features, is_first = Features(X), not self.__sklearn_is_fitted__()
        features = features.without(self._ignored(features))
        early = self._early_rows(features, y, sample_weight)
        if early is not None:
            features, y, sample_weight = early.features, early.y, early.weights
            sample_weight = None if (sample_weight == 1).all() else sample_weight
        if early is None and not is_first:
            job = self._later_job(features, y, sample_weight, None)
        else:
            job = self._first_job(features, self._settings(features))
            job.classes = classes if is_first else getattr(self, "_classes", [])
            job.target_names = [] if is_first else [t.name for t in self._model.info.targets]
            self._add_targets(job, y)
            self._add_roles(job, sample_weight, None)
        job.more_to_come = True
        job.settings["epochs"] = "1"
        self._run(job)
        self._early = early if features.rows < _ROWS_TO_SETTLE_BY else None
        return self

    def _early_rows(self, features: Features, y: Any, sample_weight: Any) -> _Early | None:
        """Returns the kept rows followed by these, or None if training continues from the model."""
        settings = self._settings(features) | {"seed": ""}
        weights = _targets.weights(1 if sample_weight is None else sample_weight, features.rows)
        if not self.__sklearn_is_fitted__():
            if features.rows >= _ROWS_TO_SETTLE_BY:
                return None
            return _Early(features.after(None), copy.deepcopy(y), weights.copy(), settings)
        if (kept := self._early) is None or kept.settings != settings:
            return None
        if (kept.features.names, kept.features.width) != (features.names, features.width):
            return None
        return _Early(
            features.after(kept.features),
            np.concatenate([_flat(kept.y), _flat(y)]),
            np.concatenate([kept.weights, weights]),
            settings,
        )

    def _adopt(self, model: _core.Model) -> None:
        super()._adopt(model)
        self._early = None


class OnlineClassifier(Online, LinearClassifier):
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Makes one pass over these rows. The first call needs all the `classes` that will come.

        The columns' kinds and scales are settled by the call that brings the rows to 256.
        """
        given = [] if classes is None else [_targets.sorted_classes(classes)]
        if not self.__sklearn_is_fitted__():
            if not given:
                raise ValueError("classes must be passed on the first call to partial_fit.")
        elif given and set(given[0].tolist()) != set(self.classes_.tolist()):
            raise ValueError(f"classes must stay {self.classes_.tolist()}, as on the first call")
        return self._partial_fit(X, y, given, sample_weight)


class OnlineLogisticRegression(
    _declared.OnlineLogisticRegressionParameters, OnlineClassifier, ProbableClassifier
):
    """Logistic regression that learns a row at a time, without a penalty."""


class Perceptron(_declared.PerceptronParameters, OnlineClassifier):
    """The perceptron, by default with its weights averaged over all steps."""

    _balances_by_count = True


class Winnow(_declared.WinnowParameters, OnlineClassifier):
    """Winnow, on inputs of 0 and 1. Other numbers are cut into bins."""


class LMSClassifier(_declared.LMSClassifierParameters, OnlineClassifier):
    """The delta rule, towards +1 for a row's class and -1 for the others."""


class LMSRegressor(_declared.LMSRegressorParameters, Online, Regressor):
    """The delta rule: least mean squares by gradient descent."""

    _takes_several_targets = True

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Makes one pass over these rows.

        The columns' kinds and scales are settled by the call that brings the rows to 256.
        """
        return self._partial_fit(X, y, [], sample_weight)
