"""Estimators for models that were trained elsewhere: `load` and `join`."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

import numpy as np

from . import _core, _declared
from ._base import Estimator, estimator_of
from ._columns import Array
from ._declarations import DECLARATIONS
from ._series import forecaster_of
from ._targets import classes_named
from ._tuned import TunedClassifier, TunedRegressor

Joined = TypeVar("Joined", bound=Estimator)

# A MixedModel cannot be fitted, so it has only the parameters that prediction uses.
_FOR_PREDICTING = ("merge_spellings", "decimal", "date_order", "n_jobs")
_TUNED = TunedRegressor._declaration
DECLARATIONS["MixedModel"] = replace(
    _TUNED,
    parameters=tuple(each for each in _TUNED.parameters if each.name in _FOR_PREDICTING),
    positional=0,
)


class MixedModel(_declared.MixedModelParameters, Estimator):
    """A model from the command line that has both class targets and regression targets."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> NoReturn:
        raise TypeError("only `lamella train` fits class targets and regression targets together")

    def predict(self, X: Any) -> Array:
        """Returns an array of objects, with a column for each target."""
        outputs = self._call_on_rows(self._fitted().predict, X)
        for i, target in enumerate(self._model.info.targets):
            if target.classes:
                outputs[i] = classes_named(target.classes)[outputs[i]]
        return np.column_stack([column.astype(object) for column in outputs])


def load(path: str | os.PathLike[str]) -> Any:
    """Opens a model file, from `save` or from `lamella train`, as an estimator of its learner.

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
    """Returns an estimator that predicts the mean of several, weighted by their training rows.

    They must be fitted and of one kind, with the same columns, targets and classes. Targets are
    told apart by their names, so an array without a name is taken for the others' target.
    """
    members = list(estimators)
    if not members or not all(isinstance(member, Estimator) for member in members):
        raise TypeError("join takes one or more of Lamella's estimators")
    if len(set(map(type, members))) > 1:
        raise ValueError("models can be joined only if they are of one kind")
    joined = members[0]._like(_core.Model.join([member._fitted() for member in members]))
    diagnostics = (found for member in members for found in getattr(member, "diagnostics_", []))
    joined.diagnostics_ = list(dict.fromkeys(diagnostics))
    joined.notes_ = [each.message for each in joined.diagnostics_]
    return joined
