"""The feed-forward neural nets, and the base that they share with the recurrent nets."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from . import _core, _declared, _targets
from ._base import Estimator, Job, fitted
from ._blueprint import text_of
from ._columns import Array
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
from ._features import Features, columns_named
from ._inputs import Inputs, has_log_link, target_scalings
from ._options import NAMES, Settings, join_list
from ._tasks import OutlierDetector, ProbableClassifier, Regressor

_USUAL_BATCH = 200  # scikit-learn's default batch size, to which its alpha is relative

_NET_NAMES = {
    **NAMES,
    "learning-rate": "learning_rate_init",
    "min-improvement": "tol",
    "nesterov": "nesterovs_momentum",
    "tolerance": "relative_tol",
}
_NET_PARAMETERS = (
    Parameter(
        "alpha",
        "float",
        0.0,
        "The L2 penalty. Half of it, times the sum of the squared weights, is added to the summed "
        "loss of a batch. As in scikit-learn, a batch_size of auto counts as 200 rows.",
    ),
    Parameter(
        "early_stopping",
        "bool",
        True,
        "Whether rows are held out to choose the epoch. False is a validation_fraction of 0.",
    ),
)
_CLASSIFICATION_OPTIONS = ("calibrate", "label-smoothing", "loss cross-entropy")
_CLASSIFIER_LOSS_HELP = (
    "The loss. Auto is cross_entropy with softmax or logistic outputs, and otherwise squared_error."
)
_REGRESSOR_LOSS_HELP = (
    "The loss. Auto is squared_error, or that of the distribution. poisson, gamma and tweedie have "
    "a log link."
)
_NET_HELP = "Any graph of layers in place of hidden_layer_sizes: a `lamella.Net`, a file, or text."


def declare_net(
    estimator: str,
    learner: str,
    own: Sequence[Parameter] = (),
    *,
    classes: bool,
    shared: Sequence[str],
    without: Sequence[str],
    helps: Mapping[str, str],
    **more: Any,
) -> None:
    """Calls `declare` with the parameters and names that every DescentEstimator has."""
    regresses = not classes and "autoencode" not in more.get("settings", {})
    declare(
        estimator,
        learner,
        [*own, *_NET_PARAMETERS, *([CLASS_WEIGHT] if classes else [EXPOSURE] if regresses else [])],
        shared=[*shared, *(DECISION_OPTIONS if classes else ["exposure"] if regresses else [])],
        without=[
            *without,
            *([] if classes else _CLASSIFICATION_OPTIONS),
            *([] if regresses else REGRESSION_OPTIONS),
        ],
        names=_NET_NAMES,
        losses={"squared": "squared_error", "absolute": "absolute_error"},
        helps={"loss": _CLASSIFIER_LOSS_HELP if classes else _REGRESSOR_LOSS_HELP, **helps},
        **more,
    )


def _declare(estimator: str, learner: str, *, classes: bool) -> None:
    declare_net(
        estimator,
        learner,
        classes=classes,
        shared=[*RESTART_OPTIONS, *FILE_OPTIONS, "monotone"],
        without=["autoencode", "nu", *(["slope-weight"] if classes else [])],
        defaults={"nesterovs_momentum": True} if learner == "mlp" else {},
        positional=["hidden_layer_sizes", "activation"],
        helps={"net": _NET_HELP},
    )


_declare("MLPClassifier", "mlp", classes=True)
_declare("MLPRegressor", "mlp", classes=False)
_declare("BackpropClassifier", "backprop", classes=True)
_declare("BackpropRegressor", "backprop", classes=False)
declare_net(
    "Autoencoder",
    "mlp",
    classes=False,
    settings={"autoencode": "true"},
    shared=FILE_OPTIONS,
    without=[
        *("members", "twins", "embedding", "bend", "smooth-hidden", "loss", "slope-weight"),
        *("select", "select-count"),
    ],
    positional=["hidden_layer_sizes", "activation"],
    helps={
        "net": _NET_HELP,
        "nu": "The fraction of the held-out rows that count as outliers. Auto is 0.01.",
    },
    loads=["mlp", "backprop"],
)


def _unused(settings: Settings) -> set[str]:
    """Returns the options that scikit-learn ignores with this solver and schedule."""
    schedule = settings.get("schedule")
    if settings.get("optimizer") == "sgd":
        return {"beta1", "beta2"} | (set() if schedule == "invscaling" else {"power-t"})
    only_for_sgd = schedule in ("adaptive", "invscaling")
    return {"momentum", "nesterov", "power-t"} | ({"schedule"} if only_for_sgd else set())


def _means_in_target_units(
    weights: Array, biases: Array, info: _core.ModelInfo, tensors: Mapping[str, Array]
) -> tuple[Array, Array]:
    """Keeps each target's first output unit, which is its mean. Any others describe its spread."""
    if info.targets[0].family == "mixture":
        raise AttributeError("a mixture's mean is no output unit; its layers are in weights_")
    step = len(biases) // len(info.targets)
    scales, shifts = np.transpose(target_scalings(info, tensors))
    if has_log_link(info):
        shifts = shifts + tensors["net.output_ranges"][:, 0]
    return weights[:, ::step] * scales, biases[::step] * scales + shifts


class DescentEstimator(Estimator):
    """The base of the nets that are trained by gradient descent, feed-forward or recurrent."""

    _takes_several_targets = True

    alpha: Any
    batch_size: Any
    early_stopping: bool
    n_iter_no_change: Any

    @fitted
    def loss_curve_(self) -> list[float]:
        """The mean training loss of each epoch. In regression it is on the scaled target."""
        return self._model.info.training_losses

    @fitted
    def validation_loss_curve_(self) -> list[float]:
        """The mean loss of each epoch on the held-out rows, if there were any."""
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
            # scikit-learn allows this many epochs without improvement, and stops after the next.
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
    """The base of the feed-forward nets. It reads their layers from the model's tensors."""

    net: Any

    @fitted
    def coefs_(self) -> list[Array]:
        """Each layer's weights, as inputs x units, if it is a single net without embeddings.

        A regressor's last layer has a unit for each target: its mean, or under a log link the
        logarithm of its mean for an exposure of 1.
        """
        return [weights for weights, _ in self._layers()]

    @fitted
    def intercepts_(self) -> list[Array]:
        """Each layer's biases, if it is a single net without embeddings."""
        return [biases for _, biases in self._layers()]

    @fitted
    def weights_(self) -> dict[str, Array]:
        """By layer, the weights that are not tied: members x units x inputs, on scaled inputs."""
        tensors = self._model.weights()
        return {name: tensors[tensor] for name, _, tensor in self._model.layers() if tensor}

    @fitted
    def layers_(self) -> dict[str, int]:
        """The number of units in each layer, by the layer's name."""
        return {name: size for name, size, _ in self._model.layers()}

    def activations(self, X: Any, layer: str = "last") -> Array:
        """Returns a layer's activations for each row, in the first net if there are several.

        The layer is one of `layers_`, or the "last" or the "narrowest" hidden one.
        """
        table, _ = self._table(X)
        return self._call_model(lambda: self._fitted().activations(table, [layer], self.n_jobs))[1]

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
            layers[-1] = _means_in_target_units(*layers[-1], info, tensors)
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
    """The base of the feed-forward regressors, which can learn and predict input gradients."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, slopes: Any = None
    ) -> Self:
        """Fits the model, as the other estimators do.

        `slopes` are the derivatives of a single target with respect to X's columns, with NaN where
        one is unknown: an array of X's shape, or a frame or a mapping with some of X's columns.
        """
        job = self._job(X, y, sample_weight, groups)
        if slopes is not None:
            self._add_slopes(job, slopes)
        return self._run(job)

    def predict_slopes(self, X: Any) -> Any:
        """Returns the gradient of the prediction with respect to X's columns, in their own units.

        It is NaN for a missing value or a non-numeric column. Several targets give a list.
        """
        table, rows = self._table(X)
        found = self._call_model(lambda: self._fitted().slopes(table, self.n_jobs))[1]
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


class Autoencoder(_declared.AutoencoderParameters, TransformerMixin, OutlierDetector, NetEstimator):
    """A net that learns to reconstruct its inputs through a narrow layer, and so to encode them."""

    _takes_several_targets = False

    def transform(self, X: Any) -> Array:
        """Returns each row's code, which is the activations of the narrowest hidden layer."""
        return self.activations(X, "narrowest")

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Returns the names of the code's units."""
        hidden = list(self.layers_.items())[1:-1]
        name, units = min(hidden, key=lambda layer: layer[1])
        return np.array([f"{name}_{unit + 1}" for unit in range(units)], dtype=object)

    def predict(self, X: Any) -> Array:
        """Returns 1 for an inlier, and -1 for an outlier."""
        return np.where(self.decision_function(X) < 0, -1, 1)
