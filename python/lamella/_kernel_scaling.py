"""Whether a kernel should see an array's columns scaled, or as they are.

Scaling helps where the columns have different units. It harms where they share one, as pixels and
principal components do, because it makes the faintest column count as much as the strongest. X
alone cannot tell the two cases apart, so both are tried on a sample of the rows.
"""

from collections.abc import Callable

import numpy as np

from ._columns import Array

_FEWEST_ROWS = 100
_MOST_ROWS = 1000
_SIMILAR_SPREADS = 2  # the ratio of standard deviations up to which scaling changes little
_CLEAR_GAIN = 2  # in standard errors

# Given whether to scale, the training rows and the test rows, it returns each test row's loss.
Trial = Callable[[bool, Array, Array], Array]


def is_better_unscaled(matrix: Array, rows: Array, trial: Trial) -> bool:
    """Whether a model of the unscaled columns is clearly better, on a sample of these rows."""
    if len(rows) < _FEWEST_ROWS:
        return False
    sample = np.random.default_rng(0).choice(rows, min(len(rows), _MOST_ROWS), replace=False)
    spreads = matrix[sample].std(axis=0, dtype=np.float64)
    if spreads.max() <= _SIMILAR_SPREADS * spreads.min(where=spreads > 0, initial=np.inf):
        return False
    training, test = np.array_split(sample, 2)
    try:
        gains = trial(True, training, test) - trial(False, training, test)
    except ValueError:  # as when the sample has only one class
        return False
    return bool(gains.mean() > _CLEAR_GAIN * gains.std() / np.sqrt(len(gains)))
