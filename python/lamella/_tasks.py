"""The bases of the classifiers, the regressors and the outlier detectors."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from . import _core, _decisions, _targets
from ._base import Estimator, Job
from ._columns import Array, Coded, spelled
from ._distributions import PredictsDistributions
from ._options import Settings, join_list, split_list

# The tag of a model whose labels are text, even if they look like numbers.
_TEXT_LABELS = {"python.labels": "str"}


class Classifier(ClassifierMixin, Estimator):
    """Maps y's labels to the model's classes, which are text, and back."""

    # Whether class_weight="balanced" counts the rows of each class, whatever their sample_weight.
    # scikit-learn's estimators differ in this, and each of ours follows its namesake.
    _balances_by_count: ClassVar[bool] = False

    class_weight: Any
    threshold: Any
    costs: Any
    classes_: Any

    def predict(self, X: Any) -> Array:
        """Returns the class of each row; with several targets, a column for each.

        It is the most probable class, unless the model was fitted with a threshold or costs.
        """
        return self._joined_targets(self._call_on_rows(self._fitted().predict, X))

    def _joined_targets(self, columns: list[Array]) -> Array:
        if len(columns) == 1:
            return self._classes[0].take(columns[0])
        return np.column_stack([own.take(p) for own, p in zip(self._classes, columns, strict=True)])

    def _probabilities(self, X: Any) -> Any:
        return self._arranged(self._call_on_rows(self._fitted().class_scores, X))

    def _arranged(self, each: list[Array]) -> Any:
        if len(each) == 1:
            return each[0]
        return np.column_stack([own[:, 1] for own in each]) if self._is_multilabel() else each

    def _decisions(self, X: Any) -> Array:
        model = self._fitted()
        if len(self._classes) > 1:
            raise ValueError("decision_function is for a single target")
        return self._call_on_rows(model.decide, X)

    def _is_multilabel(self) -> bool:
        return len(self._classes) > 1 and all(own.tolist() == [0, 1] for own in self._classes)

    def _job(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Job:
        job = super()._job(X, y, sample_weight, groups)
        balanced = job.settings.get("class-weight") == "balanced"
        if balanced and self._balances_by_count and sample_weight is not None:
            counts = np.bincount(_targets.labels(np.asarray(y).ravel()).codes)
            weights = zip(job.labels[0], counts.mean() / counts, strict=True)
            job.settings["class-weight"] = join_list(f"{name}={x}" for name, x in weights)
        return job

    def _target(self, job: Job, index: int, column: Any) -> Coded:
        given = job.classes[index] if index < len(job.classes) else None
        cells = _targets.labels(column, given)
        classes = np.asarray(cells.values)
        if given is None and len(job.target_names) > 1 and classes.tolist() in ([0], [1]):
            # In a multilabel y, a column may be constant.
            classes = np.arange(2).astype(classes.dtype)
            cells = _targets.labels(column, classes)
        if given is None:
            job.classes.append(classes)
        if job.start is None:
            job.labels.append([spelled(label) for label in classes])
            job.tags |= _TEXT_LABELS if all(isinstance(c, str | bytes) for c in classes) else {}
        names = job.labels[index] if job.start is None else job.start.info.targets[index].classes
        name_of = dict(zip(classes.tolist(), names, strict=True))
        if self.class_weight is not None:
            job.settings["class-weight"] = self._class_weights(name_of)
        job.settings |= self._decision_rule(name_of)
        return Coded(cells.codes, names)

    def _decision_rule(self, name_of: Mapping[Any, str]) -> Settings:
        """Spells `threshold` and `costs`, given the model's name for each label."""
        settings = {}
        if (threshold := getattr(self, "threshold", None)) is not None:
            settings["threshold"] = _decisions.threshold_text(threshold, name_of)
        if (costs := getattr(self, "costs", None)) is not None:
            settings["costs"] = _decisions.costs_text(costs, name_of)
        return settings

    def _class_weights(self, name_of: Mapping[Any, str]) -> str:
        if not isinstance(self.class_weight, Mapping):
            return str(self.class_weight)
        weights = self.class_weight
        if name_of.keys() <= weights.keys():  # any other label is merely absent from these rows
            weights = {label: weights[label] for label in name_of}
        return join_list(f"{name_of.get(label, label)}={x}" for label, x in weights.items())

    def _adopt(self, model: _core.Model) -> None:
        super()._adopt(model)
        as_text = _TEXT_LABELS.items() <= model.info.tags.items()
        self._set_classes(
            [_targets.classes_named(t.classes, as_text=as_text) for t in model.info.targets]
        )

    def _keep(self, trained: _core.Trained, job: Job) -> None:
        super()._keep(trained, job)
        self._set_classes(job.classes or self._classes)

    def _set_classes(self, classes: list[Array]) -> None:
        self._classes = classes  # for each target
        self.classes_ = classes[0] if len(classes) == 1 else classes
        if self._is_multilabel():
            self.classes_ = np.arange(len(classes))

    def _like(self, model: _core.Model) -> Any:
        other = super()._like(model)
        other._set_classes(self._classes)
        return other

    def _restore(self, settings: Settings) -> None:
        super()._restore(settings)
        target, labels = self._model.info.targets[0], self._classes[0].tolist()
        label_of = dict(zip(target.classes, labels, strict=True))
        if threshold := self._model.info.preparation.get("threshold"):
            self.threshold = _decisions.threshold_of(threshold, label_of)
        if target.costs:
            self.costs = _decisions.costs_of(target.costs, labels)
        if (text := settings.get("class-weight")) in (None, "balanced"):
            self.class_weight = text
            return
        pairs = (item.rpartition("=") for item in split_list(text or ""))
        self.class_weight = {label_of.get(name, name): float(x) for name, _, x in pairs}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self._takes_several_targets
        return tags


class ProbableClassifier(Classifier):
    def predict_proba(self, X: Any) -> Any:
        """Each class's probability, in the order of `classes_`.

        For several targets of 0 and 1 it is that of 1 for each, and for others a list of arrays.
        """
        return self._probabilities(X)

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithms of `predict_proba`."""
        return logarithms(self._probabilities(X))


def logarithms(probabilities: Array | list[Array]) -> Any:
    if isinstance(probabilities, list):
        return [logarithms(each) for each in probabilities]
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


class Regressor(RegressorMixin, PredictsDistributions, Estimator):
    def predict(self, X: Any) -> Array:
        """Returns the prediction for each row; with several targets, a column for each."""
        return self._joined_targets(self._call_on_rows(self._fitted().predict, X))

    def _distributions(self, X: Any) -> list[_core.Distributions]:
        return self._call_on_rows(self._fitted().distributions, X)

    def _target(self, job: Job, index: int, column: Any) -> Array:
        if job.start is None:
            job.settings["task"] = "regression"
        return _targets.numbers(column)


class OutlierDetector(Estimator):
    """The base of the estimators that have no target, and tell unusual rows from the others."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fits the model to the rows of X. `y` is not used."""
        return super().fit(X, None, sample_weight, groups)

    def decision_function(self, X: Any) -> Array:
        """Returns each row's decision value, which is below zero for an outlier.

        For an autoencoder it is how far the reconstruction error is below the threshold.
        """
        return self._call_on_rows(self._fitted().decide, X)[:, 0]

    def _add_targets(self, job: Job, y: Any) -> None:
        """Adds nothing, since there is no target."""
