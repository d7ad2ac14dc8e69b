"""The batch linear models, and the base that they share with the online ones."""

from typing import Any

import numpy as np

from . import _core, _declared
from ._base import Estimator, Job, fitted
from ._columns import Array
from ._declarations import (
    CLASS_WEIGHT,
    DECISION_OPTIONS,
    EXPOSURE,
    REGRESSION_OPTIONS,
    Parameter,
    declare,
    unused,
)
from ._features import Features
from ._inputs import Inputs, target_scalings
from ._options import Settings
from ._tasks import Classifier, ProbableClassifier, Regressor

COST_WITHOUT_PENALTY = 1e8
_SOLVERS = ("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")

FIT_INTERCEPT = Parameter("fit_intercept", "bool", True, "False is an intercept_scaling of 0.")
_LOGISTIC_PARAMETERS = (
    Parameter(
        "penalty",
        'Literal["auto", "l2", "l1"] | None',
        "auto",
        "The penalty on the weights. l1 makes many of them zero, and auto follows l1_ratio.",
    ),
    Parameter("l1_ratio", "float", 0.0, "0 is the penalty l2, and 1 is l1. No mix is supported."),
    Parameter(
        "solver",
        "str",
        "lbfgs",
        "liblinear fits each class against the rest and penalises the intercept. Any other of "
        "scikit-learn's names gives the multinomial optimum, by Lamella's own solvers.",
    ),
)

declare(
    "LinearSVC",
    "linear-svm",
    [unused("dual"), FIT_INTERCEPT, CLASS_WEIGHT],
    shared=["monotone"],
    without=["epsilon", *REGRESSION_OPTIONS],
    positional=["penalty", "loss"],
)
declare(
    "LinearSVR",
    "linear-svm",
    [unused("dual"), FIT_INTERCEPT, EXPOSURE],
    shared=["exposure", "monotone"],
    losses={"hinge": "epsilon_insensitive", "squared-hinge": "squared_epsilon_insensitive"},
)
declare(
    "LogisticRegression",
    "logistic",
    [unused("dual"), unused("warm_start"), *_LOGISTIC_PARAMETERS, FIT_INTERCEPT, CLASS_WEIGHT],
    shared=[*DECISION_OPTIONS, "monotone"],
    positional=["penalty"],
)


class Linear(Estimator):
    """The base of the linear models. It reads their weights from the model's tensors."""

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

    @fitted
    def feature_importances_(self) -> Array:
        """The size of each of `coef_` on its scaled column, summed over the classes or targets.

        Unlike `coef_`, it does not depend on the columns' units, so it can rank them.
        """
        tensors, targets = self._model.weights(), self._model.info.targets
        weights = np.hstack([tensors[f"linear.{i}.weight"] for i in range(len(targets))])
        sizes: Array = Inputs(self._model).by_column(np.abs(weights)).sum(axis=1, dtype=float)
        return sizes

    def _unscaled(self) -> tuple[Array, Array]:
        tensors = self._model.weights()
        lines = target_scalings(self._model.info, tensors)
        weights = [tensors[f"linear.{i}.weight"] * np.float64(a) for i, (a, _) in enumerate(lines)]
        biases = [tensors[f"linear.{i}.bias"] * a + b for i, (a, b) in enumerate(lines)]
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
        """Returns each class's score, or with two classes only that of the second."""
        scores = self._decisions(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores


class LinearSVC(_declared.LinearSVCParameters, LinearClassifier):
    """A linear support vector machine, with each class against the rest."""


class LinearSVR(_declared.LinearSVRParameters, Linear, Regressor):
    """Linear support vector regression."""


class LogisticRegression(
    _declared.LogisticRegressionParameters, LinearClassifier, ProbableClassifier
):
    """Multinomial logistic regression, with an intercept that is not penalised."""

    def _settings(self, features: Features) -> Settings:
        settings = super()._settings(features)
        if self.solver not in _SOLVERS:
            raise ValueError(f"solver must be one of {_SOLVERS}, not {self.solver!r}")
        if self.solver == "liblinear":
            settings |= {"multi-class": "ovr", "penalise-bias": "true"}
        if self.penalty is None or settings.get("cost") == "inf":
            return settings | {"penalty": "l2", "cost": str(COST_WITHOUT_PENALTY)}
        if self.penalty in ("auto", "elasticnet"):
            if self.l1_ratio not in (None, 0, 1):
                raise ValueError("l1_ratio must be 0 for the penalty l2, or 1 for l1")
            settings["penalty"] = "l1" if self.l1_ratio == 1 else "l2"
        return settings

    def _keep(self, trained: _core.Trained, job: Job) -> None:
        super()._keep(trained, job)
        self.n_iter_ = np.array([trained.epochs])
