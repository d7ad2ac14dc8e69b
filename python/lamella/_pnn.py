"""Specht's probabilistic neural net and general regression neural net."""

import numpy as np

from . import _declared
from ._base import Estimator, fitted
from ._columns import Array
from ._declarations import CLASS_WEIGHT, DECISION_OPTIONS, declare
from ._tasks import ProbableClassifier, Regressor

_HELP = {
    "validation": "The fraction of the rows that give validation_score_, after which the model is "
    "refitted to all of them. None scores the training rows by leave-one-out."
}

declare("PNNClassifier", "pnn", [CLASS_WEIGHT], shared=DECISION_OPTIONS, helps=_HELP)
declare("PNNRegressor", "pnn", helps=_HELP)


class PNN(Estimator):
    """The base of both nets. It reads their widths from the model's tensors."""

    @fitted
    def sigma_(self) -> Array:
        """The kernel's width for each of `sigma_names_`, on the scaled inputs.

        With several targets it has a row for each.
        """
        tensors, targets = self._model.weights(), self._model.info.targets
        sigmas = np.array([tensors[f"pnn.{i}.sigmas"] for i in range(len(targets))])
        return sigmas[0] if len(sigmas) == 1 else sigmas

    @fitted
    def sigma_names_(self) -> Array:
        """The inputs that the kernel sees, such as `age` and `colour=red`."""
        return np.array(self._model.inputs()[0], dtype=object)


class PNNClassifier(_declared.PNNClassifierParameters, PNN, ProbableClassifier):
    """A probabilistic neural net: a Gaussian kernel density estimate for each class."""


class PNNRegressor(_declared.PNNRegressorParameters, PNN, Regressor):
    """A general regression neural net, which is Nadaraya-Watson kernel regression."""
