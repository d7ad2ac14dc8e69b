"""The generalised linear models with a log link, under scikit-learn's names."""

import numbers
from typing import Any

import numpy as np

from . import _declared
from ._base import Job
from ._declarations import EXPOSURE, Parameter, declare, unused
from ._features import Features
from ._linear import COST_WITHOUT_PENALTY, FIT_INTERCEPT, Linear
from ._options import NAMES, Settings
from ._tasks import Regressor

_ALPHA = Parameter(
    "alpha",
    "float | None",
    None,
    "The strength of the penalty against half the mean deviance, as in scikit-learn. If it is "
    "given, it takes the place of C.",
)


def _declare(estimator: str, loss: str) -> None:
    declare(
        estimator,
        "linear-svm",
        [_ALPHA, FIT_INTERCEPT, EXPOSURE, unused("solver"), unused("warm_start")],
        settings={"loss": loss},
        shared=["exposure", "monotone"],
        without=["epsilon", "huber-delta", *([] if loss == "tweedie" else ["tweedie-power"])],
        defaults={"power": 1.5},
        names={**NAMES, "tweedie-power": "power"},
        helps={"tweedie-power": "The power of the mean that the variance grows as, from 1 to 2."},
    )


_declare("PoissonRegressor", "poisson")
_declare("GammaRegressor", "gamma")
_declare("TweedieRegressor", "tweedie")


class GeneralisedLinear(Linear, Regressor):
    """The base of the regressors that predict exposure * exp(X @ coef_ + intercept_)."""

    alpha: Any
    power: Any

    def _job(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Job:
        job = super()._job(X, y, sample_weight, groups)
        if self.alpha is None:
            return job
        if not isinstance(self.alpha, numbers.Real) or not float(self.alpha) >= 0:
            raise ValueError(f"alpha must be a number of at least 0, not {self.alpha!r}")
        values = np.asarray(y, dtype=float).ravel()
        weights = np.broadcast_to(1.0 if sample_weight is None else sample_weight, values.shape)
        known = np.isfinite(values)
        total = weights[known].sum()
        cost = 1 / (self.alpha * total) if self.alpha else COST_WITHOUT_PENALTY
        # The library divides y by its mean, and so the deviance by mean ** (2 - power).
        if job.settings.get("scale") != "none" and float(job.settings["bias"]) != 0:
            mean = values[known] @ weights[known] / total
            cost *= mean ** (2 - self.power) if self.alpha and mean > 0 else 1
        job.settings["cost"] = str(cost)
        return job

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


class PoissonRegressor(_declared.PoissonRegressorParameters, GeneralisedLinear):
    """Poisson regression, for counts and rates."""

    power = 1


class GammaRegressor(_declared.GammaRegressorParameters, GeneralisedLinear):
    """Gamma regression, for amounts above zero."""

    power = 2


class TweedieRegressor(_declared.TweedieRegressorParameters, GeneralisedLinear):
    """Tweedie regression, for amounts that are often zero."""

    def _settings(self, features: Features) -> Settings:
        settings = super()._settings(features)
        if not isinstance(self.power, numbers.Real) or not 1 <= float(self.power) <= 2:
            raise ValueError(f"power must be from 1 to 2, not {self.power!r}")
        if self.power in (1, 2):
            del settings["tweedie-power"]
            settings["loss"] = "poisson" if self.power == 1 else "gamma"
        return settings
