"""Estimators from models that were trained elsewhere."""

import os
from collections.abc import Iterable
from typing import Any, NoReturn, TypeVar

import numpy as np

from . import _core, _declared
from ._base import Estimator
from ._columns import Array
from ._kinds import estimator_of
from ._series import forecaster_of
from ._targets import classes_named
from ._tuned import TunedClassifier, TunedRegressor

Joined = TypeVar("Joined", bound=Estimator)


class MixedModel(_declared.MixedModelParameters, Estimator):
    """A model from the command line whose targets are both classes and quantities."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> NoReturn:
        raise TypeError("only `lamella train` fits classes and quantities together")

    def predict(self, X: Any) -> Array:
        """An array of objects, with a column for each target."""
        answers = self._ask(self._fitted().predict, X)
        for i, target in enumerate(self._model.info.targets):
            if target.classes:
                answers[i] = classes_named(target.classes)[answers[i]]
        return np.column_stack([column.astype(object) for column in answers])


def load(path: str | os.PathLike[str]) -> Any:
    """Opens a model file, from `save` or from `lamella train`, as the estimator that it is.

    Unlike a pickle, the file can run no code. Its parameters are those that training used.
    """
    os.stat(path)  # for the usual error
    model = _core.Model.load(path)
    info = model.info
    has_classes = {bool(target.classes) for target in info.targets}
    if len(has_classes) > 1:
        mixed = MixedModel()
        mixed._adopt(model)
        return mixed
    if info.series is not None:
        return forecaster_of(estimator_of(model))
    if info.learner != "mixture":
        return estimator_of(model)
    tuned = TunedClassifier() if True in has_classes else TunedRegressor()
    tuned._adopt(model)
    tuned._restore({**info.preparation, "seed": str(info.seed)})
    return tuned


def join(estimators: Iterable[Joined]) -> Joined:
    """One estimator that predicts the mean of several, each by its share of their training rows.

    They must be fitted and of one kind, with the same columns, targets and classes. Targets are
    told apart by their names, so an array without a name is taken for the others' target.
    """
    members = list(estimators)
    if not members or not all(isinstance(member, Estimator) for member in members):
        raise TypeError("join takes one or more of Lamella's estimators")
    if len(set(map(type, members))) > 1:
        raise ValueError("models can be joined only if they are of one kind")
    joined = members[0]._like(_core.Model.join([member._fitted() for member in members]))
    joined.notes_ = list(dict.fromkeys(n for each in members for n in getattr(each, "notes_", [])))
    return joined
