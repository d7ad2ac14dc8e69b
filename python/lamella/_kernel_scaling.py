"""Whether a kernel should see an array's columns scaled, or as they are.

Scaling helps where the columns have different units. It harms where they share one, as pixels and
principal components do, because it makes the faintest column count as much as the strongest. X
alone cannot always tell the two cases apart, so both are tried on a sample of the rows.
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


def should_scale(matrix: Array, rows: Array, trial: Trial) -> bool:
    """Principal components stay as they are and other columns are scaled, unless the opposite is
    clearly better on a sample of these rows.
    """
    sample = np.random.default_rng(0).choice(rows, min(len(rows), _MOST_ROWS), replace=False)
    spreads = matrix[sample].std(axis=0, dtype=np.float64)
    if spreads.max() <= _SIMILAR_SPREADS * spreads.min(where=spreads > 0, initial=np.inf):
        return True
    usual = not _are_principal_components(matrix)
    if len(sample) < _FEWEST_ROWS:
        return usual
    training, test = np.array_split(sample, 2)
    try:
        gains = trial(usual, training, test) - trial(not usual, training, test)
    except ValueError:  # as when the sample has only one class
        return usual
    return not usual if gains.mean() > _CLEAR_GAIN * gains.std() / np.sqrt(len(gains)) else usual


def _are_principal_components(matrix: Array) -> bool:
    """Whether the leading columns are exactly orthogonal, as no measurements are by chance."""
    leading = matrix[:, :8].astype(np.float64)
    products = leading.T @ leading
    lengths = np.sqrt(products.diagonal())
    is_orthogonal = np.abs(np.triu(products, 1)) <= 1e-6 * np.outer(lengths, lengths)
    return bool(is_orthogonal.all() and (np.diff(lengths) < 0).all())
