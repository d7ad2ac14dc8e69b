"""Training and prediction on a Dask DataFrame. It needs `pip install lamella[dask]`.

>>> model = lamella.dask.fit(lamella.MLPClassifier(), frame, "churned")
>>> lamella.dask.predict(model, frame).to_csv("answers-*.csv")
"""

import itertools
from collections.abc import Sequence
from typing import Any, TypeVar

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor

from . import _partitions
from ._base import Estimator
from ._messages import DataWarning, warn
from ._models import join
from ._partitions import Roles, Survey

__all__ = ["fit", "predict", "predict_proba"]

Fitted = TypeVar("Fitted", bound=Estimator)

_FEWEST_ROWS = 100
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
        Whether to deal the rows out at random first. By default it does so only if the partitions
        are unlike one another, as when the rows are sorted.

    Returns
    -------
    An ordinary fitted estimator, which needs no Dask.
    """
    if not isinstance(estimator, Estimator) or not isinstance(X, dd.DataFrame):
        raise TypeError("fit takes one of Lamella's estimators and a Dask DataFrame")
    frame, target = _with_column(X, y, "target")
    frame, weight = _with_column(frame, sample_weight, "sample_weight")
    roles = Roles(target, weight, is_classifier(estimator))

    parts = frame.to_delayed()
    surveys = dask.compute(*(dask.delayed(_partitions.survey)(part, roles) for part in parts))
    groups = _groups([each.rows for each in surveys])
    if shuffle is None:
        shuffle = len(groups) > 1 and _partitions.are_unlike(surveys)
    lent = _loans(parts, surveys, roles, len(groups) if shuffle else None)
    if shuffle:
        shares = [[part] for part in _shuffled(frame, len(groups)).to_delayed()]
    else:
        shares = [[parts[i] for i in group] for group in groups]

    pattern = _without_ids(estimator, surveys, roles.features(frame._meta).columns)
    tasks = [
        dask.delayed(_partitions.fit)(_seeded(pattern, i), share, lent, roles)
        for i, share in enumerate(shares)
    ]
    members, warned = zip(*dask.compute(*tasks), strict=True)
    for message, category in dict.fromkeys(itertools.chain(*warned)):
        warn(message, category)
    joined: Fitted = join(members).set_params(**estimator.get_params())
    return joined


def predict(estimator: Estimator, X: Any) -> Any:
    """A lazy Series named `prediction`, with X's index. Other columns than the model's may stay."""
    estimator._fitted()
    kind = np.float64 if is_regressor(estimator) else np.int64
    if is_classifier(estimator):
        kind = pd.Series(estimator.classes_).dtype
    return _map(estimator, "predict", X, ["prediction"], kind)["prediction"]


def predict_proba(estimator: Estimator, X: Any) -> Any:
    """A lazy DataFrame with X's index, and a column such as `p_yes` for each class."""
    estimator._fitted()
    if not hasattr(estimator, "predict_proba"):
        raise ValueError(f"{estimator} gives no probabilities")
    names = [f"p_{label}" for label in estimator.classes_]
    return _map(estimator, "predict_proba", X, names, np.float64)


def _map(estimator: Estimator, method: str, X: Any, names: list[str], kind: Any) -> Any:
    if len(estimator._fitted().info.targets) > 1:
        raise ValueError("prediction on Dask is for a single target")
    meta = _partitions.predict(X._meta, estimator, method, names, kind)
    shared = dask.delayed(estimator, traverse=False)  # one copy in the graph, for all partitions
    return X.map_partitions(_partitions.predict, shared, method, names, kind, meta=meta)


def _with_column(frame: Any, given: Any, usual: str) -> tuple[Any, Any]:
    """The frame with a column that was given by its name or as a Series, and that name."""
    if isinstance(given, dd.Series):
        name = given.name if isinstance(given.name, str) else usual
        if name in frame.columns:
            raise ValueError(f"X already has a column {name!r}; give its name, or drop it")
        return frame.assign(**{name: given}), name
    if given is not None and not pd.api.types.is_scalar(given):
        raise TypeError(f"the {usual} must be the name of a column, or a Dask Series")
    if given is not None and given not in frame.columns:
        raise ValueError(f"X has no column {given!r}; its columns are {list(frame.columns)}")
    return frame, given


def _groups(sizes: list[int]) -> list[list[int]]:
    """Each partition makes a member, but one with very few rows joins its neighbour."""
    groups: list[list[int]] = []
    rows = 0  # in the last group
    for place, size in enumerate(sizes):
        if not groups or min(rows, size) >= _FEWEST_ROWS:
            groups.append([])
            rows = 0
        groups[-1].append(place)
        rows += size
    return groups


def _loans(
    parts: list[Any], surveys: Sequence[Survey], roles: Roles, dealt_into: int | None
) -> list[Any]:
    """A few rows of each class that a member may lack, since each must know them all."""
    wanted: dict[int, list[Any]] = {}
    for label in {label for each in surveys for label in each.sums} if roles.has_classes else ():
        counts = np.array([each.sums.get(label, 0) for each in surveys])
        if counts.sum() < 50 * dealt_into if dealt_into else counts.min() == 0:
            wanted.setdefault(int(counts.argmax()), []).append(label)
    return [dask.delayed(_partitions.lend)(parts[i], roles, wanted[i]) for i in sorted(wanted)]


def _without_ids(estimator: Any, surveys: Sequence[Survey], columns: Any) -> Any:
    """A member sees too few of the row numbers to know them, and they may give the class away."""
    ids = [name for name in columns if all(name in each.counters for each in surveys)]
    roles = estimator._roles([str(name) for name in columns])
    ids = [name for name in ids if isinstance(name, str) and name not in roles]
    if not ids or len(ids) == len(columns) or is_regressor(estimator):
        return estimator
    warn(f"set aside {ids} as id-like; numbers takes such a column as an input", DataWarning)
    ignored = [name for name, role in roles.items() if role == "ignore"]
    return clone(estimator).set_params(ignore=ignored + ids)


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
