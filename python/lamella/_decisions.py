"""Converts between a classifier's `threshold` and `costs` and the library's options."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._columns import is_a, spelled
from ._options import join_list

# In both functions that spell, `name_of` maps each label, in order, to the model's name for it.
# Any other label is passed on, for the library to refuse.


def threshold_text(threshold: Any, name_of: Mapping[Any, str]) -> str:
    if not isinstance(threshold, Mapping):
        return str(threshold)
    if len(threshold) != 1:
        raise ValueError("threshold must be a probability, or map one class to a probability")
    [(label, probability)] = threshold.items()
    return f"{name_of.get(label, spelled(label))}={probability}"


def costs_text(costs: Any, name_of: Mapping[Any, str]) -> str:
    if is_a(costs, "pandas", "DataFrame"):
        costs = costs.stack().to_dict()
    if not isinstance(costs, Mapping):
        if np.shape(costs) != (len(name_of), len(name_of)):
            raise ValueError(
                "costs must be a mapping, or a matrix with a row and a column for each of y's "
                f"classes, and not of the shape {np.shape(costs)}"
            )
        costs = _by_pair(np.asarray(costs, dtype=float), list(name_of))
    if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in costs):
        raise ValueError("each key of costs must be a pair (actual, predicted)")
    return join_list(
        ":".join(name_of.get(label, spelled(label)) for label in pair) + f"={cost}"
        for pair, cost in costs.items()
    )


def threshold_of(text: str, label_of: Mapping[str, Any]) -> float | dict[Any, float]:
    name, named, probability = text.rpartition("=")
    return {label_of.get(name, name): float(probability)} if named else float(probability)


def costs_of(costs: Sequence[float], labels: Sequence[Any]) -> dict[tuple[Any, Any], float]:
    """Takes a flat matrix, and leaves out the costs that go without saying."""
    given = _by_pair(np.reshape(costs, (len(labels), -1)), labels)
    return {pair: cost for pair, cost in given.items() if cost != (pair[0] != pair[1])}


def _by_pair(matrix: Any, labels: Sequence[Any]) -> dict[tuple[Any, Any], float]:
    return {(labels[i], labels[j]): float(cost) for (i, j), cost in np.ndenumerate(matrix)}
