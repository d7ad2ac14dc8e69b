"""Training and prediction on a Dask DataFrame. It needs `pip install lamella[dask]`.

>>> model = lamella.dask.fit(lamella.MLPClassifier(), frame, "churned")
>>> lamella.dask.predict(model, frame).to_csv("predictions-*.csv")
"""

import copy
import itertools
from typing import Any, TypeVar

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor

from .._base import Estimator
from .._distributions import Numbers
from .._messages import DataWarning, warn
from .._models import join
from . import _partitions, _surveys
from ._surveys import Roles, Survey

__all__ = [
    "fit",
    "predict",
    "predict_exceedance",
    "predict_interval",
    "predict_proba",
    "predict_quantiles",
]

Fitted = TypeVar("Fitted", bound=Estimator)

_KEY = "__lamella_key__"


def fit(
    estimator: Fitted,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    shuffle: bool | None = None,
) -> Fitted:
    """Fits a copy of the estimator to each partition, where it lives, and joins them.

    Parameters
    ----------
    estimator : one of Lamella's estimators
        It is left as it is.
    X : Dask DataFrame
        A partition must fit in a worker's memory about three times.
    y, sample_weight : the name of one of X's columns, or a Dask Series with the same partitions
    shuffle : bool, optional
        Whether to shuffle the rows between partitions first. By default it does so only if the
        partitions are unlike one another, as when the rows are sorted.

    Returns
    -------
    An ordinary fitted estimator, which needs no Dask.
    """
    _require(estimator, X)
    frame, target = _with_column(X.rename(columns={name: str(name) for name in X}), y, "target")
    frame, weight = _with_column(frame, sample_weight, "sample_weight")
    roles = Roles(target, weight, is_classifier(estimator))
    if target is None and (is_classifier(estimator) or is_regressor(estimator)):
        raise ValueError(f"{type(estimator).__name__} requires y: a column's name, or a Series")

    parts = frame.to_delayed()
    surveys = dask.compute(*(dask.delayed(_surveys.survey)(part, roles) for part in parts))
    groups = _surveys.groups_of(surveys)
    if not (surveys := [each for each in surveys if each.rows > 0]):
        raise ValueError("X has no rows")
    pattern, ignored = _without_ids(estimator, surveys, list(roles.features(frame._meta)))
    if shuffle is None:
        shuffle = len(groups) > 1 and _surveys.are_unlike(surveys, ignored)
    if shuffle:
        shares = [[part] for part in _shuffled(frame, len(groups)).to_delayed()]
    else:
        shares = [[parts[i] for i in group] for group in groups]

    examples = dask.delayed(roles.examples(pd.concat([each.examples for each in surveys])))
    tasks = [
        dask.delayed(_partitions.fit)(_seeded(pattern, i), share, roles, examples, len(shares))
        for i, share in enumerate(shares)
    ]
    members, warned = zip(*dask.compute(*tasks), strict=True)
    for warning in {repr(each): each for each in itertools.chain(*warned)}.values():
        warn(warning)
    joined: Fitted = join(members).set_params(**estimator.get_params())
    return joined


def predict(estimator: Estimator, X: Any) -> Any:
    """Returns a lazy Series named `prediction`, with X's index. X may have extra columns."""
    _require(estimator, X)
    estimator._fitted()
    kind = np.float64 if is_regressor(estimator) else np.int64
    if is_classifier(estimator):
        kind = pd.Series(estimator.classes_).dtype
    return _map(estimator, "predict", X, ["prediction"], kind)["prediction"]


def predict_proba(estimator: Estimator, X: Any) -> Any:
    """Returns a lazy DataFrame with X's index, and a column such as `p_yes` for each class."""
    _require(estimator, X)
    estimator._fitted()
    if not hasattr(estimator, "predict_proba"):
        raise ValueError(f"{estimator} gives no probabilities")
    names = [f"p_{label}" for label in estimator.classes_]
    return _map(estimator, "predict_proba", X, names, np.float64)


def predict_interval(estimator: Estimator, X: Any, share: float = 0.9) -> Any:
    """Returns a lazy DataFrame with X's index, and the columns `lower` and `upper`."""
    return _map_distributions(estimator, "predict_interval", X, ["lower", "upper"], share)


def predict_quantiles(estimator: Estimator, X: Any, quantiles: Numbers) -> Any:
    """Returns a lazy DataFrame with X's index, and a column such as `q_0.05` for each level."""
    names = _named("q_", quantiles)
    return _map_distributions(estimator, "predict_quantiles", X, names, quantiles)


def predict_exceedance(estimator: Estimator, X: Any, values: Numbers) -> Any:
    """Returns a lazy DataFrame with X's index, and a column such as `p_above_5` for each value."""
    names = _named("p_above_", values)
    return _map_distributions(estimator, "predict_exceedance", X, names, values)


def _named(prefix: str, numbers: Numbers) -> list[str]:
    return [f"{prefix}{float(number)}".removesuffix(".0") for number in np.ravel(numbers)]


def _map_distributions(
    estimator: Estimator, method: str, X: Any, names: list[str], argument: Any
) -> Any:
    _require(estimator, X)
    if not is_regressor(estimator):
        raise ValueError(f"{method} is for a regressor, which {estimator} is not")
    return _map(estimator, method, X, names, np.float64, argument)


def _require(estimator: object, X: object) -> None:
    if not isinstance(estimator, Estimator) or not isinstance(X, dd.DataFrame):
        raise TypeError("it takes one of Lamella's estimators and a Dask DataFrame")


def _map(estimator: Estimator, method: str, X: Any, names: list[str], kind: Any, *more: Any) -> Any:
    if len(estimator._fitted().info.targets) > 1:
        raise ValueError("prediction on Dask is for a single target")
    meta = _partitions.predict(X._meta, estimator, method, names, kind)
    now = copy.copy(estimator)  # a later fit does not change this copy
    return X.map_partitions(_partitions.predict, now, method, names, kind, *more, meta=meta)


def _with_column(frame: Any, given: Any, usual: str) -> tuple[Any, Any]:
    """Resolves a column given by name or as a Series. Returns the frame with it, and its name."""
    if isinstance(given, dd.Series):
        name = given.name if isinstance(given.name, str) else usual
        if name in frame.columns:
            raise ValueError(f"X already has a column {name!r}; give its name, or drop it")
        return frame.assign(**{name: given}), name
    if given is None:
        return frame, None
    if not pd.api.types.is_scalar(given):
        raise TypeError(f"the {usual} must be the name of a column, or a Dask Series")
    if str(given) not in frame.columns:
        raise ValueError(f"X has no column {given!r}; its columns are {list(frame.columns)}")
    return frame, str(given)


def _without_ids(estimator: Any, surveys: list[Survey], names: list[str]) -> tuple[Any, list[str]]:
    """Returns the estimator with id columns ignored, unless no input would remain, and all the
    ignored columns.
    """
    roles = estimator._roles(names)
    ignored = [name for name in names if roles.get(name) == "ignore"]
    ids = [name for name in _surveys.ids_of(surveys) if name not in roles]
    if not ids or len(ids + ignored) == len(names):
        return estimator, ignored
    message = f"set aside {ids} as id-like; numbers takes such a column as an input"
    warn(DataWarning(message, "id-column", "numbers"))
    ignore = [name for name, role in roles.items() if role == "ignore"] + ids
    return clone(estimator).set_params(ignore=ignore), ignored + ids


def _shuffled(frame: Any, count: int) -> Any:
    keyed = frame.map_partitions(_partitions.with_keys, _KEY, meta=frame._meta.assign(**{_KEY: 0}))
    dealt = keyed.shuffle(_KEY, ignore_index=True, npartitions=count)
    # Rows arrive in any order, and the model must not depend on it.
    return dealt.map_partitions(pd.DataFrame.sort_values, _KEY).drop(columns=_KEY)


def _seeded(estimator: Fitted, place: int) -> Any:
    member = clone(estimator)
    if isinstance(seed := estimator.random_state, int):
        member.set_params(random_state=seed + place)
    return member
