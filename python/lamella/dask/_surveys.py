"""Summarises each partition of a Dask DataFrame before an ensemble is trained on them.

The summaries decide how partitions are grouped into ensemble members, which columns are ids, and
whether the partitions differ so much that the rows must be shuffled first.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import _core

_ROWS_IN_SAMPLE = 300
_VALUES_TO_TELL_AN_ID = 2000
_NEARLY_ALL = 0.8  # a loose first filter for ids; the library makes the decision
_FEWEST_ROWS = 100  # that an ensemble member is trained on
_LARGE_SHARE = 0.02  # of a column's variance, if it lies between the partitions
_COMMON = 0.01  # the least share of the rows that a category needs to be tested


@dataclass(frozen=True)
class Roles:
    """Which columns of the frame are the target and the sample weight."""

    target: str | None
    weight: str | None
    has_classes: bool

    def usable(self, part: Any) -> Any:
        return part if self.weight is None else part[part[self.weight] != 0]

    def features(self, part: Any) -> Any:
        return part.drop(columns=[name for name in (self.target, self.weight) if name is not None])

    def examples(self, part: Any) -> Any:
        """A row of each class, or the rows with the least and the greatest target."""
        if self.target is None:
            return part[:0]
        distinct = part.drop_duplicates(self.target)
        if self.has_classes or len(distinct) < 2:
            return distinct
        return distinct.sort_values(self.target).iloc[[0, -1]]


@dataclass(frozen=True)
class Survey:
    """The summary of one partition. `sample` has random rows, and `examples` spans the target."""

    rows: int
    sample: Any
    examples: Any
    class_sizes: dict[Any, int]
    lowest: dict[str, Any]  # the least values of each column of nearly distinct whole numbers


def survey(part: Any, roles: Roles) -> Survey:
    part = roles.usable(part)
    numbers = roles.features(part).select_dtypes(["integer", "floating"])
    return Survey(
        len(part),
        part.sample(min(len(part), _ROWS_IN_SAMPLE), random_state=0),
        roles.examples(part),
        part[roles.target].value_counts().to_dict() if roles.has_classes else {},
        {
            name: np.sort(cells.to_numpy(np.float64))[:_VALUES_TO_TELL_AN_ID]
            for name, column in numbers.items()
            if ((cells := column.dropna()) == cells.round()).all()
            and cells.nunique() >= _NEARLY_ALL * len(cells)
        },
    )


def groups_of(surveys: Sequence[Survey]) -> list[list[int]]:
    """Groups neighbouring partitions, so that each ensemble member gets enough rows."""
    groups: list[list[int]] = [[]]
    own, left = 0, sum(each.rows for each in surveys)
    for place, each in enumerate(surveys):
        if min(own, left) >= _FEWEST_ROWS:
            groups.append([])
            own = 0
        groups[-1].append(place)
        own, left = own + each.rows, left - each.rows
    return groups


def ids_of(surveys: Sequence[Survey]) -> list[str]:
    """Finds the id columns, which a member might not recognise from its own rows alone."""
    names = [name for name in surveys[0].lowest if all(name in each.lowest for each in surveys)]
    return [
        name
        for name in names
        if _is_serial(name, np.sort(np.concatenate([each.lowest[name] for each in surveys])))
    ]


def _is_serial(name: str, values: Any) -> bool:
    """Asks the library through a trivial fit, so that id detection has one implementation."""
    values = values[:_VALUES_TO_TELL_AN_ID]
    if len(values) < 2:
        return False
    other = np.arange(len(values)) % 2
    table = _core.Table(True, {})
    names = [name if name not in ("input", "target") else "cells", "input", "target"]
    table.add_numbers(names, np.column_stack([values, other, other]))
    settings = {"learner": "lms", "target": "target", "epochs": "1"}
    options = _core.TrainOptions(settings, plain_numbers=False)
    trained, interruption = _core.train(table, options, 1, None)
    if interruption is not None:
        raise interruption
    return trained.model.info.columns[0].kind == "id"


def are_unlike(surveys: Sequence[Survey], passed_over: Sequence[str]) -> bool:
    """Whether a column differs between partitions by more than chance, and by enough to matter."""
    rows = np.array([each.rows for each in surveys])
    for label in {label for each in surveys for label in each.class_sizes}:
        shares = np.array([each.class_sizes.get(label, 0) for each in surveys]) / rows
        share = np.average(shares, weights=rows)
        # A rare class has little variance to explain, so it counts if it is off by about its share.
        enough = min(share * (1 - share) * _LARGE_SHARE, share**2 / 2)
        if _differ(shares, rows, share * (1 - share), enough):
            return True

    sample = pd.concat([each.sample for each in surveys]).drop(columns=passed_over)
    sizes = np.array([len(each.sample) for each in surveys])
    for _, column in sample.items():
        for values in _measures(column):
            means = np.add.reduceat(values, np.cumsum(sizes) - sizes) / sizes
            if _differ(means, sizes, values.var(), values.var() * _LARGE_SHARE):
                return True
    return False


def _measures(column: Any) -> Iterator[Any]:
    """Numbers whose means would show that a column differs: ranks, missingness, categories."""
    yield column.isna().to_numpy(np.float64)
    if column.dtype.kind in "iufmM":
        ranks = column.rank(pct=True).to_numpy(np.float64, na_value=0.5)
        yield from (ranks, np.abs(ranks - 0.5))
        return
    codes = column.factorize()[0] + 1
    for code in np.flatnonzero(np.bincount(codes) >= _COMMON * len(codes)):
        yield (codes == code).astype(np.float64)


def _differ(means: Any, sizes: Any, variance: float, enough: float) -> bool:
    between = np.average((means - np.average(means, weights=sizes)) ** 2, weights=sizes)
    # By chance, this statistic is chi-squared with about one degree of freedom for each mean.
    beyond_chance = len(means) + 6 * np.sqrt(2 * len(means)) + 10
    return bool(between > enough + 1e-12 and between * sizes.sum() > variance * beyond_chance)
