"""The neural nets."""

import numbers
from typing import Any

import numpy as np

from . import _declared
from ._attributes import fitted
from ._base import Estimator
from ._columns import Array
from ._features import Features
from ._inputs import Inputs
from ._options import Settings
from ._tasks import ProbableClassifier, Regressor

_USUAL_BATCH = 200  # scikit-learn's, which its alpha is relative to


class Net(Estimator):
    _takes_several_targets = True

    alpha: Any
    batch_size: Any
    early_stopping: bool

    @fitted
    def loss_curve_(self) -> list[float]:
        """The mean training loss of each epoch. For a quantity it is on the scaled target."""
        return self._model.info.training_losses

    @fitted
    def validation_loss_curve_(self) -> list[float]:
        """The same on the held-out rows, if there were any."""
        return self._model.info.validation_losses

    @fitted
    def loss_(self) -> float:
        """The last of `loss_curve_`."""
        return float(self.loss_curve_[-1]) if self.loss_curve_ else float("nan")

    @fitted
    def best_loss_(self) -> float:
        """The least of `loss_curve_`."""
        return float(min(self.loss_curve_, default=np.nan))

    @fitted
    def coefs_(self) -> list[Array]:
        """Each layer's weights, as inputs x units, if it is a single net without embeddings."""
        return [weights for weights, _ in self._layers()]

    @fitted
    def intercepts_(self) -> list[Array]:
        """Each layer's biases, under the same condition."""
        return [biases for _, biases in self._layers()]

    def _layers(self) -> list[tuple[Array, Array]]:
        info, tensors = self._model.info, self._model.weights()
        if (info.settings["members"], info.settings["embedding"]) != ("1", "0"):
            raise AttributeError("only a net with members=1 and embedding=0 has plain layers")
        layers: list[tuple[Array, Array]] = []
        while (name := f"net.{len(layers)}") + ".weight" in tensors:
            weights, biases = tensors[f"{name}.weight"][0].T, tensors[f"{name}.bias"][0]
            layers.append((weights.astype(np.float64), biases.astype(np.float64)))
        layers[0] = Inputs(self._model).unscaled(*layers[0])
        linear = info.settings["output-activation"] in ("auto", "linear")
        if linear and not any(target.classes for target in info.targets):
            centres, scales = np.transpose([(t.centre, t.scale) for t in info.targets])
            layers[-1] = layers[-1][0] * scales, layers[-1][1] * scales + centres
        return layers

    def _rows_in_batch(self, rows: int) -> int:
        if isinstance(self.batch_size, numbers.Integral):
            return min(max(int(self.batch_size), 1), rows)
        return rows if self.batch_size == "full" else min(_USUAL_BATCH, rows)

    def _settings(self, features: Features) -> Settings:
        settings = super()._settings(features)
        if not isinstance(self.alpha, numbers.Real):
            raise ValueError("alpha must be a number")
        if settings.get("schedule") in ("adaptive", "invscaling"):
            settings["schedule"] = "decay"
        settings["weight-penalty"] = str(self.alpha / self._rows_in_batch(features.rows))
        if not self.early_stopping:
            settings["validation"] = "0"
        # As in scikit-learn, those of the other solver are passed over.
        for name in ["beta1", "beta2"] if settings.get("optimizer") == "sgd" else ["momentum"]:
            settings.pop(name, None)
        return settings

    def _restore(self, settings: Settings) -> None:
        super()._restore(settings)
        self.alpha *= self._rows_in_batch(self._model.info.training_rows)


class MLPClassifier(_declared.MLPClassifierParameters, Net, ProbableClassifier):
    """A calibrated ensemble of nets, whose size and schedule follow the table's shape."""


class MLPRegressor(_declared.MLPRegressorParameters, Net, Regressor):
    """An ensemble of nets, whose size and schedule follow the table's shape."""


class BackpropClassifier(_declared.BackpropClassifierParameters, Net, ProbableClassifier):
    """One plain net that does just what its parameters say."""


class BackpropRegressor(_declared.BackpropRegressorParameters, Net, Regressor):
    """One plain net that does just what its parameters say."""
