"""Converts weights on a learner's scaled inputs and targets to the units that the user gave."""

from collections.abc import Mapping

import numpy as np

from . import _core
from ._columns import Array


def has_log_link(info: _core.ModelInfo) -> bool:
    """Whether the learner's output is the logarithm of the mean."""
    counts = info.targets[0].family in ("poisson", "negative-binomial")
    return counts or info.settings.get("loss") in ("poisson", "gamma", "tweedie")


def target_scalings(
    info: _core.ModelInfo, tensors: Mapping[str, Array]
) -> list[tuple[float, float]]:
    """For each target, the factor and then the shift that take the learner's output to y's units.

    Under a log link, they take it to the logarithm of the mean for an exposure of 1.
    """
    if not has_log_link(info):
        return [(target.scale, target.centre) for target in info.targets]
    exposure = tensors.get("exposure.mean", [1.0])[0]
    return [(1.0, np.log(target.scale / exposure)) for target in info.targets]


class Inputs:
    """The inputs that a model's weights are reported for.

    If all of X's columns are numbers, they are those columns, in their order. Otherwise they are
    the learner's encoded inputs: a number, a category, a term and so on.
    """

    def __init__(self, model: _core.Model) -> None:
        self._names, self._positions, self._centres, self._scales = model.inputs()
        self._features = [column for column in model.info.columns if column.is_feature]
        self._width = sum(column.width for column in self._features)
        starts = np.cumsum([0, *(column.width for column in self._features)])
        known = self._positions[self._positions >= 0]
        with_values = set(np.searchsorted(starts, known, "right") - 1)
        inputs = {i for i, c in enumerate(self._features) if c.is_input and c.kind != "exposure"}
        self._as_columns = inputs <= with_values

    def names(self) -> Array:
        names = self._names
        if self._as_columns:
            names = [
                c.name if c.width == 1 else f"{c.name}[{i}]"
                for c in self._features
                for i in range(c.width)
            ]
        return np.array(names, dtype=object)

    def unscaled(self, weights: Array, biases: Array) -> tuple[Array, Array]:
        """Converts weights (inputs x units) and biases to the units of X."""
        weights = weights / self._scales[:, np.newaxis]
        return self.by_column(weights), biases - self._centres @ weights

    def by_column(self, weights: Array) -> Array:
        """Regroups weights (inputs x units) to have a row for each of `names`."""
        if not self._as_columns:
            return weights
        known = self._positions >= 0
        own = np.zeros((self._width, weights.shape[1]))
        np.add.at(own, self._positions[known], weights[known])
        return own

    def __len__(self) -> int:
        """The number of the learner's inputs."""
        return len(self._names)
