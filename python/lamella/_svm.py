"""The kernel support vector machines."""

import copy
import itertools
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import OutlierMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.metaestimators import available_if

from . import _core, _declared, _targets
from ._base import Estimator, Job, fitted
from ._columns import Array, is_a
from ._declarations import CLASS_WEIGHT, DECISION_OPTIONS, Parameter, declare, unused
from ._features import Features
from ._inputs import Inputs
from ._kernel_scaling import should_scale
from ._messages import DataWarning, collected, warn
from ._options import Settings
from ._tasks import Classifier, OutlierDetector, Regressor, logarithms

_KERNEL = Parameter(
    "kernel",
    'Literal["rbf", "linear", "poly", "sigmoid", "precomputed"] | Callable[..., Any]',
    "rbf",
    "With precomputed, X is the kernel matrix. A function takes two sets of rows, as they were "
    "given, and returns their kernel matrix.",
)
_GAMMA = Parameter(
    "gamma",
    'float | Literal["scale", "auto"]',
    "scale",
    "The kernel's coefficient. auto is 1 / n_features. scale is 1 / (n_features * X.var()) on "
    "unscaled inputs, and otherwise follows the variance of the scaled ones.",
)
_DECISION_SHAPE = Parameter(
    "decision_function_shape",
    'Literal["ovr", "ovo"]',
    "ovr",
    "With more than two classes: a score for each class, or the decision for each pair.",
)
_HELP = {
    "nu": "At most this fraction of the rows are margin errors, and at least this fraction are "
    "support vectors.",
    "scale": "Whether the columns, and a regressor's target, are scaled. None scales a table. It "
    "takes a plain array as it is, as scikit-learn does, if gamma is given, or if an rbf kernel is "
    "clearly better that way on a sample of the rows.",
}


def _declare(name: str, *without: str, classes: bool = False, nu: float = 0.5, **more: Any) -> None:
    own = [_KERNEL, _GAMMA, unused("shrinking")]
    declare(
        name,
        "svm",
        [*own, _DECISION_SHAPE, CLASS_WEIGHT] if classes else own,
        shared=DECISION_OPTIONS if classes else [],
        without=["one-class", *without, *(["epsilon"] if classes else ["loss", "probability"])],
        defaults={"C": 1.0, "degree": 3, "nu": nu, "max_iter": -1, "scale": None},
        helps=_HELP,
        **more,
    )


_declare("SVC", "nu", classes=True)
_declare("NuSVC", "cost", "loss", classes=True, loads_if=["nu"])
_declare("SVR", "nu")
_declare("NuSVR", "epsilon", loads_if=["nu"])
_declare(
    *("OneClassSVM", "cost", "epsilon", "validation", "select", "select-count"),
    nu=0.1,
    settings={"one-class": "true"},
)

# The kernels that each option applies to. As in scikit-learn, the other kernels ignore it.
_KERNELS_WITH = {
    "gamma": ("rbf", "polynomial", "sigmoid"),
    "coef0": ("polynomial", "sigmoid"),
    "degree": ("polynomial",),
}


def _variance(matrix: Any) -> float:
    if not sparse.issparse(matrix):
        return float(np.nanvar(matrix, dtype=np.float64))
    matrix = matrix.astype(np.float64)
    cells = float(matrix.shape[0]) * matrix.shape[1]
    return float(np.square(matrix.data).sum() / cells - (matrix.data.sum() / cells) ** 2)


def _rows_of(X: Any, features: Features, rows: Array) -> Any:
    """Returns some rows of X: as a matrix if X is all numbers, and otherwise in X's own type."""
    if (numbers := features.numbers()) is not None:
        return numbers[rows].astype(np.float64)
    return X.take(rows) if is_a(X, "pyarrow", "Table", "RecordBatch") else _safe_indexing(X, rows)


class KernelMachine(Estimator):
    """The base of the SVMs. It gives them scikit-learn's attributes, and its rules for gamma."""

    kernel: Any
    gamma: Any

    @fitted
    def scaled_(self) -> bool:
        """Whether the kernel sees the columns scaled. It is `scale`, unless that is None."""
        return self._model.info.preparation.get("scale") != "none"

    @fitted
    def n_support_(self) -> Array:
        """The number of support vectors, for each class."""
        return self._tensor("counts").astype(np.int32)

    @fitted
    def dual_coef_(self) -> Array:
        """The support vectors' coefficients, laid out as scikit-learn's are."""
        counts = self.n_support_
        class_of = np.repeat(np.arange(len(counts)), counts)
        dual = np.zeros((max(len(counts) - 1, 1), len(class_of)))
        pairs = list(itertools.combinations(range(len(counts)), 2)) or [(0, 1)]
        for (a, b), (places, factors) in zip(pairs, self._terms(), strict=True):
            dual[np.where(class_of[places] == a, b - 1, a), places] = factors
        return dual

    @fitted
    def intercept_(self) -> Array:
        """The constant of each decision function. With the linear kernel, it goes with `coef_`."""
        return self._linear()[1] if self._is_linear() else self._constants()

    @fitted
    def coef_(self) -> Array:
        """With the linear kernel, the weights of each decision function, in the units of X."""
        if not self._is_linear():
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._linear()[0].T

    def _is_linear(self) -> bool:
        return self._model.info.settings["kernel"] == "linear"

    def _tensor(self, name: str) -> Array:
        if len(self._model.info.targets) > 1:
            raise AttributeError("the model has a machine for each of several targets")
        if "machine" not in self._derived:  # since weights() copies the support vectors too
            tensors = self._model.weights().items()
            self._derived["machine"] = {k: v for k, v in tensors if k.startswith("svm.0.")}
        tensor: Array = self._derived["machine"][f"svm.0.{name}"]
        return tensor

    def _factor(self) -> float:
        """Scales decisions to scikit-learn's: in y's units, or for the second of two classes."""
        return -1 if len(self.n_support_) == 2 else self._model.info.targets[0].scale

    def _terms(self) -> list[tuple[Array, Array]]:
        """For each decision function, the indices of its support vectors and their coefficients."""
        cuts = self._tensor("ends")[:-1]
        factors = self._factor() * self._tensor("coefficients")
        places = self._tensor("terms")
        return list(zip(np.split(places, cuts), np.split(factors, cuts), strict=True))

    def _constants(self) -> Array:
        return self._model.info.targets[0].centre - self._factor() * self._tensor("rho")

    def _linear(self) -> tuple[Array, Array]:
        tensors, inputs = self._model.weights(), Inputs(self._model)
        dense = tensors["svm.vectors.dense"]
        starts = np.append(0, tensors["svm.vectors.ends"])
        rest = sparse.csr_array(
            (tensors["svm.vectors.values"], tensors["svm.vectors.indices"], starts),
            shape=(len(dense), len(inputs) - dense.shape[1]),
        )
        support = self._tensor("support")
        weights = [
            np.append(factors @ dense[support[places]], factors @ rest[support[places]])
            for places, factors in self._terms()
        ]
        return inputs.unscaled(np.transpose(weights), self._constants())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        rows = self.kernel(X, X) if callable(self.kernel) else X
        job = self._job(rows, y, sample_weight, groups)
        self._run(job)
        self._kernel_rows = X if callable(self.kernel) else None
        if callable(self.kernel) and np.ndim(X) == 2:
            self.n_features_in_ = np.shape(X)[1]
        precomputed = self._model.info.settings["kernel"] == "precomputed"
        self.support_vectors_ = (
            np.empty((0, 0)) if precomputed else _rows_of(X, job.features, self.support_)
        )
        return self

    fit.__doc__ = Estimator.fit.__doc__

    def _is_one_fit(self) -> bool:
        return not callable(self.kernel)

    def _job(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Job:
        job = super()._job(X, y, sample_weight, groups)
        if self.scale is None and (
            self._needs_unscaled(job.features) or self._gains_unscaled(job, y, sample_weight)
        ):
            unscaled = copy.copy(self)
            unscaled.scale = False
            return unscaled._job(X, y, sample_weight, groups)
        return job

    def _is_plain_array(self, features: Features) -> bool:
        """Whether X has only what scikit-learn takes: unnamed numbers, none of them missing."""
        if features.names is not None or self._roles(features.training_names()):
            return False
        matrix = features.numbers()
        return matrix is not None and (features.is_sparse or bool(np.isfinite(matrix).all()))

    def _needs_unscaled(self, features: Features) -> bool:
        has_gamma = self.kernel in ("rbf", "poly", "sigmoid") and self.gamma not in ("scale", None)
        return has_gamma and self._is_plain_array(features)

    def _gains_unscaled(self, job: Job, y: Any, sample_weight: Any) -> bool:
        features = job.features
        if self.kernel != "rbf" or y is None or features.is_sparse:
            return False
        if not self._is_plain_array(features):
            return False
        matrix, classifies = features.numbers(), isinstance(self, Classifier)
        y = np.asarray(y).ravel()
        target = _targets.labels(y).codes if classifies else _targets.numbers(y)
        weights = _targets.weights(1 if sample_weight is None else sample_weight, features.rows)

        def trial(scale: bool, training: Array, test: Array) -> Array:
            machine = (SVC if classifies else SVR)(scale=scale, n_jobs=1)
            machine.fit(matrix[training], target[training], weights[training] / weights.mean())
            errors = machine.predict(matrix[test]) - target[test]
            losses: Array = weights[test] * (errors != 0 if classifies else np.square(errors))
            return losses

        with collected():  # only the real fit warns
            return not should_scale(matrix, np.flatnonzero(weights), trial)

    def _restore(self, settings: Settings) -> None:
        super()._restore(settings)
        self.scale = settings.get("scale") != "none"  # which the restored gamma goes with

    def _settings(self, features: Features) -> Settings:
        settings = super()._settings(features)
        kernel = "precomputed" if callable(self.kernel) else settings.get("kernel", "None")
        settings["kernel"] = kernel
        if kernel == "precomputed" and features.is_sparse:
            raise TypeError("Sparse precomputed kernels are not supported.")
        if settings.get("steps") == "-1":
            del settings["steps"]
        if settings.get("gamma") == "auto":
            settings["gamma"] = str(1 / features.width)
        if settings.get("scale") == "none":
            settings = self._as_in_scikit_learn(features, settings)
        if settings.get("gamma") == "scale":
            del settings["gamma"]
        return {k: v for k, v in settings.items() if kernel in _KERNELS_WITH.get(k, [kernel])}

    def _as_in_scikit_learn(self, features: Features, settings: Settings) -> Settings:
        """Fills in scikit-learn's defaults, since Lamella's own suit only scaled inputs."""
        defaults = {"coef0": "0"} | ({"epsilon": "0.1"} if hasattr(self, "epsilon") else {})
        wants_gamma = (
            settings["kernel"] in _KERNELS_WITH["gamma"] and settings.get("gamma") == "scale"
        )
        if wants_gamma and (matrix := features.numbers()) is not None:
            variance = _variance(matrix)
            settings["gamma"] = str(1 / (features.width * variance) if variance > 0 else 1)
        return defaults | settings

    def _keep(self, trained: _core.Trained, job: Job) -> None:
        super()._keep(trained, job)
        self.support_ = trained.support[self._tensor("support")].astype(np.int32)
        self.n_iter_ = np.array(trained.steps) if isinstance(self, Classifier) else trained.steps[0]

    def _adopt(self, model: _core.Model) -> None:
        super()._adopt(model)
        self._kernel_rows = None

    def _exported(self, X: Any, y: Any) -> tuple[_core.Model, _core.Table | None]:
        if callable(self.kernel):
            raise ValueError("a kernel function of your own cannot be exported")
        return super()._exported(X, y)

    def _rows(self, X: Any) -> Any:
        rows = X if self._kernel_rows is None else self.kernel(X, self._kernel_rows)
        return super()._rows(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = tags.input_tags.allow_nan = not tags.input_tags.pairwise
        return tags


def _gives_probabilities(machine: Any) -> bool:
    is_fitted = machine.__sklearn_is_fitted__()
    if not (machine._model.info.has_probabilities if is_fitted else machine.probability):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class KernelClassifier(KernelMachine, Classifier):
    _balances_by_count = True

    decision_function_shape: Any

    def decision_function(self, X: Any) -> Array:
        """Of two classes, returns the decision for the second. See `decision_function_shape`."""
        model = self._fitted()
        by_votes = len(self.classes_) > 2 and self.decision_function_shape == "ovr"
        if by_votes and model.members and not model.info.has_probabilities:
            return self._call_on_rows(model.class_scores, X)[0]  # the mean of its members' votes
        decisions = self._decisions(X)
        if decisions.shape[1] == 1:
            return -decisions[:, 0]
        return _core.vote_scores(decisions, len(self.classes_)) if by_votes else decisions

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """Each class's probability, in the order of `classes_`. It needs `probability=True`."""
        return self._probabilities(X)

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Any:
        """The logarithms of `predict_proba`."""
        return logarithms(self._probabilities(X))

    def _settings(self, features: Features) -> Settings:
        if self.decision_function_shape not in ("ovr", "ovo"):
            raise ValueError("decision_function_shape must be 'ovr' or 'ovo'")
        return super()._settings(features)


class SVC(_declared.SVCParameters, KernelClassifier):
    """A kernel support vector machine, with a decision function for each pair of classes."""


class NuSVC(_declared.NuSVCParameters, KernelClassifier):
    """As `SVC`, with a bound on the fraction of margin errors in place of C."""

    def _job(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Job:
        job = super()._job(X, y, sample_weight, groups)
        if job.settings.pop("class-weight", None):
            message = (
                "class_weight multiplies C, which NuSVC lacks, so it has no effect, as in "
                "scikit-learn; use sample_weight or SVC"
            )
            warn(DataWarning(message, "unused-option", "class_weight"))
        return job


class SVR(_declared.SVRParameters, KernelMachine, Regressor):
    """Kernel support vector regression."""


class NuSVR(_declared.NuSVRParameters, KernelMachine, Regressor):
    """As `SVR`, with a bound on the fraction of support vectors in place of epsilon."""


class OneClassSVM(_declared.OneClassSVMParameters, OutlierMixin, OutlierDetector, KernelMachine):
    """An outlier detector, which tells rows like the training rows from the others."""

    def predict(self, X: Any) -> Array:
        """Returns 1 for an inlier, and -1 for an outlier."""
        return np.where(self._call_on_rows(self._fitted().predict, X)[0], -1, 1)

    def score_samples(self, X: Any) -> Array:
        """Returns the decision values before `offset_` is subtracted."""
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> Array:
        """The score at the boundary."""
        if not (members := self._fitted().members):
            return -self._constants()
        rows = [member.info.training_rows for member in members]
        return np.asarray(np.average([each.offset_ for each in self.members_], 0, rows))
