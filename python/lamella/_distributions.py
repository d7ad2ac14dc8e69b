"""What a regressor's predicted distributions give: intervals, quantiles, probabilities, scores."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core, _targets
from ._columns import Array
from ._messages import Spelling

_SPELLING = Spelling({"validation": "validation_fraction"}, {})

Numbers = float | Sequence[float] | Array


class PredictsDistributions:
    """A mixin for the regressors and the forecaster.

    Each result has the shape of `predict`'s. A list of levels or values adds a last axis to that.
    """

    def predict_interval(self, X: Any, share: float = 0.9) -> tuple[Array, Array]:
        """Returns the bounds of an interval that should hold this fraction of the actual values.

        Like the other methods of distributions, it needs held-out rows, which a net has by default
        and the other estimators with a `validation_fraction`. A net with a `distribution` can do
        without them.
        """
        each = self._distributions(X)
        bounds = _SPELLING.call(lambda: [own.interval(share) for own in each])
        lower, upper = (self._as_predictions(X, ends) for ends in zip(*bounds, strict=True))
        return lower, upper

    def predict_quantiles(self, X: Any, quantiles: Numbers) -> Array:
        """Returns each row's quantile at a level between 0 and 1, or at each level of a list."""
        return self._at_numbers(_core.Distributions.quantile, X, quantiles, "quantiles")

    def predict_exceedance(self, X: Any, values: Numbers) -> Array:
        """Returns the probability that each row's target is above a value, or each of a list."""
        return self._at_numbers(_core.Distributions.exceedance, X, values, "values")

    def log_likelihood(self, X: Any, y: Any) -> Array:
        """Returns the logarithm of each row's predicted density at y. Higher is better.

        For a count, or a value at an end of the target's range, it is that of the probability.
        """
        return self._at_actual_values(_core.Distributions.log_likelihood, X, y)

    def crps(self, X: Any, y: Any) -> Array:
        """Returns each row's continuous ranked probability score, in y's units. Lower is better."""
        return self._at_actual_values(_core.Distributions.crps, X, y)

    def _distributions(self, X: Any) -> list[_core.Distributions]:
        """Returns the distributions of each target."""
        raise NotImplementedError

    def _as_predictions(self, X: Any, each: Sequence[Array]) -> Array:
        """Arranges an array for each target, with an entry for each row, as `predict` does."""
        return each[0] if len(each) == 1 else np.stack(each, axis=1)

    def _at_numbers(self, method: Callable[..., Array], X: Any, given: Numbers, name: str) -> Array:
        numbers = np.asarray(given, dtype=float)
        if numbers.ndim > 1 or numbers.size == 0:
            raise ValueError(f"{name} must be a number or a list of numbers, not {given!r}")

        def of_target(own: _core.Distributions) -> Array:
            columns = [method(own, number) for number in numbers.ravel().tolist()]
            return np.column_stack(columns) if numbers.ndim else columns[0]

        each = self._distributions(X)
        return self._as_predictions(X, _SPELLING.call(lambda: list(map(of_target, each))))

    def _at_actual_values(self, method: Callable[..., Array], X: Any, y: Any) -> Array:
        each = self._distributions(X)
        columns = _targets.columns_of(y, len(each[0]), len(each) > 1, len(each))
        actual = [np.ascontiguousarray(_targets.numbers(column), float) for _, column in columns]
        return self._as_predictions(X, _SPELLING.call(lambda: list(map(method, each, actual))))
