"""Which models can be joined, and the intervals and the file of the result."""

import numpy as np
import pandas as pd
import pytest

import lamella


def rows(seed: int, level: float = 0, count: int = 1000) -> tuple[pd.DataFrame, pd.Series]:
    draw = np.random.default_rng(seed)
    X = pd.DataFrame(draw.normal(size=(count, 2)), columns=["a", "b"])
    return X, (level + 3 * X["a"] + draw.normal(size=count)).rename("price")


def coverage(levels: list[float]) -> float:
    joined = lamella.join(
        lamella.LinearSVR(validation_fraction=0.5).fit(*rows(seed, level))
        for seed, level in enumerate(levels)
    )
    X, y = map(pd.concat, zip(*(rows(9 + i, level) for i, level in enumerate(levels)), strict=True))
    lower, upper = joined.predict_interval(X, 0.9)
    return float(((lower <= y) & (y <= upper)).mean())


def test_models_of_different_targets_are_refused() -> None:
    X, y = rows(0)
    price, area = (lamella.LinearSVR().fit(X, target) for target in (y, y.rename("area")))
    with pytest.raises(ValueError, match="same target, and these predict 'price' and 'area'"):
        lamella.join([price, area])
    dear, large = (lamella.LinearSVC().fit(X, (y > 0).rename(name)) for name in ("dear", "large"))
    with pytest.raises(ValueError, match="same target"):
        lamella.join([dear, large])


def test_a_threshold_is_not_dropped() -> None:
    X, y = rows(0)
    plain = lamella.LogisticRegression().fit(X, y > 4)
    tuned = lamella.LogisticRegression(validation_fraction=0.3, threshold_for="f1").fit(X, y > 4)
    with pytest.raises(ValueError, match="all or none of them have a threshold"):
        lamella.join([plain, tuned])


@pytest.mark.parametrize("levels", [[0, 0, 0], [0, 20]])
def test_an_interval_holds_its_share_even_if_the_members_disagree(levels: list[float]) -> None:
    assert 0.85 < coverage(levels) < 0.95
