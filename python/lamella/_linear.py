"""The linear models, and those of them that learn online."""

from typing import Any, Self

import numpy as np

from . import _declared, _targets
from ._attributes import fitted
from ._base import Estimator, Job
from ._columns import Array
from ._features import Features
from ._inputs import Inputs
from ._options import Settings
from ._tasks import Classifier, ProbableClassifier, Regressor

_COST_WITHOUT_PENALTY = 1e8
_FEWEST_ROWS_TO_SCALE_BY = 30

# The options that a model settles for all later fits.
_SETTLED = (
    *("scale", "initial-weights", "word-ngrams", "char-ngrams", "vocabulary", "hash", "idf"),
)


class Linear(Estimator):
    @fitted
    def coef_(self) -> Array:
        """The weights, in the units of X. `coef_names_` says what each is for."""
        weights = self._unscaled()[0].T
        return weights[0] if isinstance(self, Regressor) and len(weights) == 1 else weights

    @fitted
    def intercept_(self) -> Array:
        """The biases that go with `coef_`."""
        return self._unscaled()[1]

    @fitted
    def coef_names_(self) -> Array:
        """X's columns if they are all numbers, and otherwise inputs such as `colour=red`."""
        return Inputs(self._model).names()

    def _unscaled(self) -> tuple[Array, Array]:
        tensors, targets = self._model.weights(), self._model.info.targets
        weights = [
            tensors[f"linear.{i}.weight"] * np.float64(t.scale) for i, t in enumerate(targets)
        ]
        biases = [tensors[f"linear.{i}.bias"] * t.scale + t.centre for i, t in enumerate(targets)]
        return Inputs(self._model).unscaled(np.hstack(weights), np.hstack(biases))

    def _settings(self, features: Features) -> Settings:
        settings = super()._settings(features)
        return settings if getattr(self, "fit_intercept", True) else {**settings, "bias": "0"}

    def _restore(self, settings: Settings) -> None:
        if settings.get("bias") == "0":
            settings = {**settings, "bias": "1"}
            self.fit_intercept = False
        super()._restore(settings)


class LinearClassifier(Linear, Classifier):
    def decision_function(self, X: Any) -> Array:
        """Each class's weighted sum. Of two classes it is only the second's."""
        return self._scores(self._decisions(X))


class Online(Linear):
    warm_start: bool

    def _job(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Job:
        if self.warm_start and self.__sklearn_is_fitted__():
            return self._later_job(Features(X), y, sample_weight, groups)
        return super()._job(X, y, sample_weight, groups)

    def _later_job(self, features: Features, y: Any, sample_weight: Any, groups: Any) -> Job:
        table = self._layout.table(features, type(self).__name__, self._reading())
        settings = {k: v for k, v in self._settings(features).items() if k not in _SETTLED}
        job = Job(features, table, self._layout.inputs, settings)
        job.start, job.classes = self._model, getattr(self, "_classes", [])
        self._add_targets(job, y)
        weighted = any(column.kind == "weight" for column in self._model.info.columns)
        self._add_roles(job, 1 if weighted and sample_weight is None else sample_weight, groups)
        return job

    def _partial_fit(self, X: Any, y: Any, classes: list[Array], sample_weight: Any) -> Self:
        features = Features(X)
        if self.__sklearn_is_fitted__():
            job = self._later_job(features, y, sample_weight, None)
        else:
            settings = self._settings(features)
            if features.rows < _FEWEST_ROWS_TO_SCALE_BY:
                settings["scale"] = "none"
            job = self._first_job(features, settings)
            job.classes = classes
            self._add_targets(job, y)
            self._add_roles(job, sample_weight, None)
        job.more_to_come = True
        job.settings["epochs"] = "1"
        return self._run(job)


class OnlineClassifier(Online, LinearClassifier):
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One pass over these rows. The first call needs all the `classes` that will come.

        Its rows also settle the columns' kinds and scales. Fewer than 30 leave them unscaled.
        """
        given = [] if classes is None else [_targets.sorted_classes(classes)]
        if not self.__sklearn_is_fitted__():
            if not given:
                raise ValueError("classes must be passed on the first call to partial_fit.")
        elif given and set(given[0].tolist()) != set(self.classes_.tolist()):
            raise ValueError(f"classes must stay {self.classes_.tolist()}, as on the first call")
        return self._partial_fit(X, y, given, sample_weight)


class LinearSVC(_declared.LinearSVCParameters, LinearClassifier):
    """A linear support vector machine, with each class against the rest."""


class LinearSVR(_declared.LinearSVRParameters, Linear, Regressor):
    """Linear support vector regression."""


class LogisticRegression(
    _declared.LogisticRegressionParameters, LinearClassifier, ProbableClassifier
):
    """Logistic regression, with each class against the rest."""

    def _settings(self, features: Features) -> Settings:
        settings = super()._settings(features)
        if self.l1_ratio not in (None, 0, 1) or (self.l1_ratio, self.penalty) == (0, "l1"):
            raise ValueError("l1_ratio must be 0 for the penalty l2, or 1 for l1")
        if self.l1_ratio == 1:
            settings["penalty"] = "l1"
        if "penalty" not in settings or settings.get("cost") == "inf":
            settings |= {"penalty": "l2", "cost": str(_COST_WITHOUT_PENALTY)}
        return settings


class OnlineLogisticRegression(
    _declared.OnlineLogisticRegressionParameters, OnlineClassifier, ProbableClassifier
):
    """Logistic regression that learns a row at a time, without a penalty."""


class Perceptron(_declared.PerceptronParameters, OnlineClassifier):
    """The perceptron, by default with its weights averaged over all steps."""


class Winnow(_declared.WinnowParameters, OnlineClassifier):
    """Winnow, on inputs of 0 and 1. Other numbers are cut into bins."""


class LMSClassifier(_declared.LMSClassifierParameters, OnlineClassifier):
    """The delta rule, towards +1 for a row's class and -1 for the others."""


class LMSRegressor(_declared.LMSRegressorParameters, Online, Regressor):
    """The delta rule: least mean squares by gradient descent."""

    _takes_several_targets = True

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One pass over these rows.

        Those of the first call settle the columns' kinds and scales. Fewer than 30 leave them
        unscaled.
        """
        return self._partial_fit(X, y, [], sample_weight)
