"""The probabilistic and general regression nets, against their formula in NumPy."""

import numpy as np
import pytest
from conftest import blobs
from scipy.special import softmax

import lamella


def shares(model, X, new, weights):
    """Each training row's share of the kernel's sum, for each new row."""
    differences = (new[:, np.newaxis] - X) / model.sigma_
    return softmax(np.log(weights) - np.square(differences).sum(axis=2) / 2, axis=1)


@pytest.mark.filterwarnings("ignore::lamella.DataWarning")  # some new rows are far out
def test_a_regressor_is_the_kernel_weighted_mean_at_its_fitted_widths():
    X, new = blobs()[0], 3 * blobs(seed=1)[0]
    y, weights = np.sin(2 * X[:, 1]), 1 + np.arange(len(X)) % 3
    model = lamella.PNNRegressor(scale=False).fit(X, y, sample_weight=weights)
    assert model.sigma_.argmin() == 1
    assert len(model.sigma_names_) == 4
    assert model.predict(new) == pytest.approx(shares(model, X, new, weights) @ y, abs=1e-4)


def test_a_classifier_has_each_class_s_share_and_a_little_of_the_priors():
    (X, y), new = blobs(), blobs(seed=1)[0]
    model = lamella.PNNClassifier(sigma=0.8, scale=False).fit(X, y)
    expected = (120 * shares(model, X, new, np.ones(120)) @ np.eye(3)[y] + 1 / 3) / 121
    assert model.predict_proba(new) == pytest.approx(expected, abs=1e-5)
    model.save("m")
    assert lamella.load("m").get_params()["sigma"] == 0.8
