"""The neural nets."""

import numbers
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from . import _declared, _targets
from ._attributes import fitted
from ._base import Estimator, Job
from ._blueprint import text_of
from ._columns import Array
from ._features import Features, columns_named
from ._inputs import Inputs
from ._options import Settings, join_list
from ._tasks import ProbableClassifier, Regressor

_USUAL_BATCH = 200  # scikit-learn's, which its alpha is relative to


def _unused(settings: Settings) -> set[str]:
    """The options that scikit-learn passes over with this solver and schedule."""
    schedule = settings.get("schedule")
    if settings.get("optimizer") == "sgd":
        return {"beta1", "beta2"} | (set() if schedule == "invscaling" else {"power-t"})
    only_for_sgd = schedule in ("adaptive", "invscaling")
    return {"momentum", "nesterov", "power-t"} | ({"schedule"} if only_for_sgd else set())


class DescentEstimator(Estimator):
    """What the feed-forward and the recurrent nets share."""

    _takes_several_targets = True

    alpha: Any
    batch_size: Any
    early_stopping: bool
    n_iter_no_change: Any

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

    def _rows_in_batch(self, rows: int) -> int:
        if isinstance(self.batch_size, numbers.Integral):
            return min(max(int(self.batch_size), 1), rows)
        return rows if self.batch_size == "full" else min(_USUAL_BATCH, rows)

    def _settings(self, features: Features) -> Settings:
        settings = super()._settings(features)
        if not isinstance(self.alpha, numbers.Real):
            raise ValueError("alpha must be a number")
        if isinstance(self.n_iter_no_change, int | np.integer) and self.n_iter_no_change > 0:
            # scikit-learn allows so many epochs without improvement, and stops after the next.
            settings["patience"] = str(int(self.n_iter_no_change) + 1)
        settings["weight-penalty"] = str(self.alpha / self._rows_in_batch(features.rows))
        if not self.early_stopping:
            settings["validation"] = "0"
        unused = _unused(settings)
        return {name: value for name, value in settings.items() if name not in unused}

    def _add_roles(self, job: Job, sample_weight: Any, groups: Any) -> None:
        super()._add_roles(job, sample_weight, groups)
        if sample_weight is not None:  # alpha is relative to the summed weight of a batch
            mean = _targets.weights(sample_weight, job.features.rows).mean()
            if mean > 0:
                job.settings["weight-penalty"] = str(float(job.settings["weight-penalty"]) / mean)

    def _restore(self, settings: Settings) -> None:
        super()._restore(settings)
        self.alpha *= self._rows_in_batch(self._model.info.training_rows)
        if (self.n_iter_no_change or 0) > 1:
            self.n_iter_no_change -= 1


class NetEstimator(DescentEstimator):
    net: Any

    @fitted
    def coefs_(self) -> list[Array]:
        """Each layer's weights, as inputs x units, if it is a single net without embeddings."""
        return [weights for weights, _ in self._layers()]

    @fitted
    def intercepts_(self) -> list[Array]:
        """Each layer's biases, under the same condition."""
        return [biases for _, biases in self._layers()]

    @fitted
    def weights_(self) -> dict[str, Array]:
        """Of each layer that has its own: members x units x inputs, on the scaled inputs."""
        tensors = self._model.weights()
        return {name: tensors[tensor] for name, _, tensor in self._model.layers() if tensor}

    @fitted
    def layers_(self) -> dict[str, int]:
        """The units of each layer, by its name."""
        return {name: size for name, size, _ in self._model.layers()}

    def activations(self, X: Any, layer: str = "last") -> Array:
        """What the units of a layer give for each row, in the first net if there are several.

        The layer is one of `layers_`, or the "last" or the "narrowest" hidden one.
        """
        table, _ = self._table(X)
        return self._consult(lambda: self._fitted().activations(table, [layer], self.n_jobs))[1]

    def _layers(self) -> list[tuple[Array, Array]]:
        info, tensors = self._model.info, self._model.weights()
        if (info.settings["members"], info.settings["embedding"]) != ("1", "0"):
            raise AttributeError("only a net with members=1 and embedding=0 has plain layers")
        if info.settings.get("net"):
            raise AttributeError("a net of any graph has weights_ in place of plain layers")
        layers: list[tuple[Array, Array]] = []
        while (name := f"net.{len(layers)}") + ".weight" in tensors:
            weights, biases = tensors[f"{name}.weight"][0].T, tensors[f"{name}.bias"][0]
            layers.append((weights.astype(np.float64), biases.astype(np.float64)))
        layers[0] = Inputs(self._model).unscaled(*layers[0])
        linear = info.settings["output-activation"] in ("auto", "linear")
        if linear and not any(target.classes for target in info.targets):
            centres, scales = np.transpose([(t.centre, t.scale) for t in info.targets])
            layers[-1] = layers[-1][0] * scales, layers[-1][1] * scales + centres
        if [len(target.classes) for target in info.targets] == [2] == [len(layers[-1][1])]:
            # A softmax of two units is one logistic unit on their difference.
            layers[-1] = np.diff(layers[-1][0]), np.diff(layers[-1][1])
        return layers

    def _settings(self, features: Features) -> Settings:
        settings = super()._settings(features)
        if self.net is not None:
            settings["net"] = text_of(self.net)
        return settings


class NetRegressor(NetEstimator, Regressor):
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, slopes: Any = None
    ) -> Self:
        """Learns from the rows, as the other estimators do.

        `slopes` are those of a single target along X's columns, with NaN where one is unknown: an
        array of X's shape, or a pandas frame or a mapping with some of X's columns.
        """
        job = self._job(X, y, sample_weight, groups)
        if slopes is not None:
            self._add_slopes(job, slopes)
        return self._run(job)

    def predict_slopes(self, X: Any) -> Any:
        """The slope of the prediction along each of X's columns, in their own units.

        It is NaN at a gap, and for a column that is not a number. Several targets give a list.
        """
        table, rows = self._table(X)
        found = self._consult(lambda: self._fitted().slopes(table, self.n_jobs))[1]
        numbers = [kind == "number" for kind in self.column_kinds_.values()]
        each = np.full((len(self._model.info.targets), rows, len(numbers)), np.nan)
        each[:, :, numbers] = np.split(found, len(each), axis=1)
        return each[0] if len(each) == 1 else list(each)

    def _add_slopes(self, job: Job, slopes: Any) -> None:
        names = job.features.training_names()
        if hasattr(slopes, "items"):
            slopes = dict(slopes.items())
        else:
            if np.shape(slopes) != (job.features.rows, len(names)):
                raise ValueError("slopes must have the shape of X, or be a mapping of its columns")
            slopes = dict(enumerate(np.asarray(slopes, dtype=float).T))
        given = zip(columns_named(list(slopes), names, "slopes"), slopes.values(), strict=True)
        columns = {name: np.asarray(values, dtype=float) for name, values in given}
        job.settings["slopes"] = join_list(
            f"{job.add('slope', values)}={name}"
            for name, values in columns.items()
            if not np.isnan(values).all()
        )


class MLPClassifier(_declared.MLPClassifierParameters, NetEstimator, ProbableClassifier):
    """A calibrated ensemble of nets, whose size and schedule follow the table's shape."""


class MLPRegressor(_declared.MLPRegressorParameters, NetRegressor):
    """An ensemble of nets, whose size and schedule follow the table's shape."""


class BackpropClassifier(_declared.BackpropClassifierParameters, NetEstimator, ProbableClassifier):
    """One plain net that does just what its parameters say."""


class BackpropRegressor(_declared.BackpropRegressorParameters, NetRegressor):
    """One plain net that does just what its parameters say."""


class Autoencoder(_declared.AutoencoderParameters, TransformerMixin, NetEstimator):
    """A net that learns to give back its inputs through a narrow layer, and so to encode them."""

    _takes_several_targets = False

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learns from the rows of X. `y` is not used."""
        return super().fit(X, None, sample_weight, groups)

    def transform(self, X: Any) -> Array:
        """Each row's code: what the narrowest hidden layer gives."""
        return self.activations(X, "narrowest")

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Those of the code's units."""
        hidden = list(self.layers_.items())[1:-1]
        name, units = min(hidden, key=lambda layer: layer[1])
        return np.array([f"{name}_{unit + 1}" for unit in range(units)], dtype=object)

    def decision_function(self, X: Any) -> Array:
        """How far a row's error is below that of an outlier."""
        return self._ask(self._fitted().decide, X)[:, 0]

    def predict(self, X: Any) -> Array:
        """1 for an inlier, and -1 for an outlier."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _add_targets(self, job: Job, y: Any) -> None:
        """It has none."""
