"""The tasks that a Dask worker runs on the partitions of a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd

from .._messages import collected
from ._surveys import Roles


def fit(
    estimator: Any, parts: list[Any], roles: Roles, examples: Any, members: int
) -> tuple[Any, list[Warning]]:
    """Fits one member, and returns it with its warnings, which on a worker would go unseen."""
    rows = pd.concat(parts)
    weights = None if roles.weight is None else rows[roles.weight]
    if len(borrowed := _lacking(rows, roles, examples)):
        # All the members together then count such a row about once more.
        rows = pd.concat([rows, borrowed])
        weights = np.ones(len(rows)) if weights is None else np.array(rows[roles.weight], float)
        weights[-len(borrowed) :] /= members
    y = None if roles.target is None else rows[roles.target]
    with collected() as warned:
        estimator.fit(roles.features(rows), y, sample_weight=weights)
    return estimator, warned


def _lacking(rows: Any, roles: Roles, examples: Any) -> Any:
    """Returns the examples to borrow, so that every class occurs and a numeric target varies."""
    if roles.target is None:
        return examples
    own = roles.usable(rows)[roles.target].unique()
    if not roles.has_classes and len(own) > 1:
        return examples[:0]
    return examples[~examples[roles.target].isin(own)]


def with_keys(part: Any, name: str, partition_info: dict[str, Any] | None = None) -> Any:
    """Adds a column of random numbers, which are the same if the task is run again."""
    random = np.random.default_rng(partition_info["number"] if partition_info else 0)
    return part.assign(**{name: random.integers(2**62, size=len(part))})


def predict(part: Any, estimator: Any, method: str, names: list[str], kind: Any, *more: Any) -> Any:
    rows = part.rename(columns=str) if hasattr(estimator, "feature_names_in_") else part
    outputs = getattr(estimator, method)(rows, *more) if len(part) else np.empty((0, len(names)))
    if isinstance(outputs, tuple):
        outputs = np.column_stack(outputs)
    return pd.DataFrame(outputs, part.index, names).astype(kind)
