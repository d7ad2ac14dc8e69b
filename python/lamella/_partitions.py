"""The work on one partition of a Dask DataFrame, and what follows from surveys of them all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ._messages import Warned, collected

ROWS_LENT = 10  # of a class, to a partition that has none


@dataclass(frozen=True)
class Roles:
    target: Any
    weight: Any
    has_classes: bool

    def usable(self, part: Any) -> Any:
        return part if self.weight is None else part[part[self.weight] != 0]

    def features(self, part: Any) -> Any:
        return part.drop(columns=[name for name in (self.target, self.weight) if name is not None])


@dataclass(frozen=True)
class Survey:
    rows: int
    sums: dict[Any, float]  # the rows of each class, or under None the sum of a quantity
    spread: float  # the sum of a quantity's squared deviations
    counters: set[Any]  # the columns that go up by one from row to row


def survey(part: Any, roles: Roles) -> Survey:
    whole = roles.features(part).select_dtypes("integer")
    counters = {name for name in whole if (whole[name].diff().iloc[1:] == 1).all(skipna=False)}
    part = roles.usable(part)
    if roles.target is None or len(part) == 0:
        return Survey(len(part), {}, 0, counters)
    target = part[roles.target]
    if not roles.has_classes:
        return Survey(len(part), {None: target.sum()}, target.var(ddof=0) * len(part), counters)
    counts = target.value_counts()
    return Survey(len(part), counts[counts > 0].to_dict(), 0, counters)


def are_unlike(surveys: Sequence[Survey]) -> bool:
    """Whether the target differs between partitions by more than chance, and by enough to matter.

    That is a hundredth of its variance or, for a rare class, half of its share.
    """
    filled = [each for each in surveys if each.rows > 0]
    rows = np.array([each.rows for each in filled])
    for key in {key for each in filled for key in each.sums}:
        means = np.array([each.sums.get(key, 0) for each in filled]) / rows
        mean = np.average(means, weights=rows)
        between = np.average((means - mean) ** 2, weights=rows)
        if key is None:
            variance = enough = between + sum(each.spread for each in filled) / rows.sum()
        else:
            variance = mean * (1 - mean)
            enough = min(variance, 25 * mean**2)
        if between > enough / 100 and between * rows.sum() > variance * (3 * len(rows) + 20):
            return True
    return False


def lend(part: Any, roles: Roles, classes: Collection[Any]) -> Any:
    part = roles.usable(part)
    wanted = part[part[roles.target].isin(classes)]
    return wanted.groupby(roles.target, observed=True).head(ROWS_LENT)


def fit(estimator: Any, parts: list[Any], lent: list[Any], roles: Roles) -> tuple[Any, Warned]:
    """Returns the warnings too, since those of a worker would go unseen."""
    rows = pd.concat(parts)
    if lent:
        pool = pd.concat(lent)
        lacking = set(pool[roles.target]) - set(roles.usable(rows)[roles.target].unique())
        rows = pd.concat([rows, lend(pool, roles, lacking)]) if lacking else rows
    y, weights = (None if name is None else rows[name] for name in (roles.target, roles.weight))
    with collected() as warned:
        estimator.fit(roles.features(rows), y, sample_weight=weights)
    return estimator, warned


def with_keys(part: Any, name: str, partition_info: dict[str, Any] | None = None) -> Any:
    """Adds a column of random numbers, which are the same if the task is run again."""
    random = np.random.default_rng(partition_info["number"] if partition_info else 0)
    return part.assign(**{name: random.integers(2**62, size=len(part))})


def predict(part: Any, estimator: Any, method: str, names: list[str], kind: Any) -> Any:
    answers = getattr(estimator, method)(part) if len(part) else np.empty((0, len(names)))
    return pd.DataFrame(answers, part.index, names).astype(kind)
