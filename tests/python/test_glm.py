"""The linear regressors have scikit-learn's answers under each loss, and so do their exports."""

import warnings

import numpy as np
import pandas as pd
import pytest
from conftest import command
from exported import assert_exports_match, predicted
from scipy import sparse
from sklearn import linear_model
from sklearn.metrics import mean_tweedie_deviance
from sklearn.preprocessing import StandardScaler

import lamella

# By name: the parameters that both libraries take, and the power of the variance.
GLMS = {
    "PoissonRegressor": ({}, 1),
    "TweedieRegressor": ({"power": 1.3}, 1.3),
    "GammaRegressor": ({}, 2),
}


def policies(power, rows=600):
    """Columns of unlike scales, exposures, and counts or amounts of that variance power."""
    random = np.random.default_rng(0)
    z, exposure = random.normal(size=(rows, 3)), random.uniform(0.5, 9, rows)
    mean = exposure * np.exp(z @ [0.6, -0.4, 0] - 1)
    counts = random.poisson(mean)
    y = {1: counts, 2: random.gamma(2, 50 * mean)}.get(power, random.gamma(2 * counts, 50))
    return z * [1, 10, 0.1] + [0, 40, 1], exposure, y.astype(float)


def peer_of(name, alpha, **more):
    parameters = GLMS[name][0] | {"solver": "newton-cholesky", "tol": 1e-12} | more
    return getattr(linear_model, name)(alpha=alpha, **parameters)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("alpha", [0, 0.3])
@pytest.mark.parametrize("name", GLMS)
def test_unscaled_it_has_scikit_learns_weights(name, alpha, fit_intercept):
    X, _, y = policies(GLMS[name][1])
    weights = 1 + np.arange(len(y)) % 3
    own = getattr(lamella, name)(alpha=alpha, fit_intercept=fit_intercept, **GLMS[name][0])
    own.set_params(scale=False, tol=1e-8).fit(X, y, sample_weight=weights)
    peer = peer_of(name, alpha, fit_intercept=fit_intercept).fit(X, y, sample_weight=weights)
    assert own.stop_reason_ == "converged"
    assert own.n_iter_ < 20
    np.testing.assert_allclose(own.coef_, peer.coef_, rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(own.intercept_, peer.intercept_, atol=1e-4)


@pytest.mark.parametrize("name", GLMS)
def test_scaled_it_is_scikit_learns_model_of_standardised_columns(name):
    X, _, y = policies(GLMS[name][1])
    own = getattr(lamella, name)(alpha=0.3, tol=1e-8, **GLMS[name][0]).fit(X, y)
    seen = StandardScaler().fit_transform(X)
    expected = peer_of(name, 0.3).fit(seen, y).predict(seen)
    np.testing.assert_allclose(own.predict(X), expected, rtol=1e-4)
    np.testing.assert_allclose(np.exp(X @ own.coef_ + own.intercept_), expected, rtol=1e-4)


@pytest.mark.parametrize("name", GLMS)
def test_an_exposure_is_an_offset(name):
    """scikit-learn has no offset, but rates with these weights have the same deviance."""
    parameters, power = GLMS[name]
    X, exposure, y = policies(power)
    peer = peer_of(name, 0).fit(X, y / exposure, sample_weight=exposure ** (2 - power))
    X = np.column_stack([exposure, X])
    own = getattr(lamella, name)(alpha=0, exposure=0, **parameters).fit(X, y)
    np.testing.assert_allclose(own.coef_, [0, *peer.coef_], rtol=1e-4)
    np.testing.assert_allclose(own.intercept_, peer.intercept_, rtol=1e-4)
    np.testing.assert_allclose(own.predict(X), exposure * peer.predict(X[:, 1:]), rtol=1e-4)


@pytest.mark.parametrize("name", GLMS)
def test_too_many_columns_for_a_hessian(name):
    random = np.random.default_rng(0)
    X = sparse.random(500, 1500, density=0.01, format="csr", random_state=0)
    mean = 5 * np.exp(X @ random.normal(0, 0.5, 1500))
    y = random.gamma(3, mean) if name == "GammaRegressor" else random.poisson(mean)
    own = getattr(lamella, name)(alpha=0.01, scale=False, tol=1e-7, **GLMS[name][0]).fit(X, y)
    peer = peer_of(name, 0.01, solver="lbfgs", max_iter=5000).fit(X, y)
    assert own.stop_reason_ == "converged"
    np.testing.assert_allclose(own.predict(X), peer.predict(X), rtol=5e-3)


def heavy_tailed():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 3))
    return X, 500 + X @ [3, -2, 0] + random.standard_t(1.5, 300)


def test_the_huber_loss_has_scikit_learns_weights_at_its_delta():
    X, y = heavy_tailed()
    peer = linear_model.HuberRegressor(alpha=0, tol=1e-9, max_iter=1000).fit(X, y)
    own = lamella.LinearSVR(loss="huber", huber_delta=peer.epsilon * peer.scale_, C=1e6)
    own.set_params(outliers="keep").fit(X, y)
    np.testing.assert_allclose(own.coef_, peer.coef_, atol=1e-3)
    np.testing.assert_allclose(own.intercept_, peer.intercept_, atol=1e-3)


def test_the_absolute_loss_is_median_regression():
    X, y = heavy_tailed()
    peer = linear_model.QuantileRegressor(alpha=0.02).fit(X, y)
    own = lamella.LinearSVR(loss="absolute", penalty="l1", C=1 / (2 * 0.02 * len(y)), tol=1e-6)
    own.set_params(scale=False).fit(X, y)
    np.testing.assert_allclose(own.coef_, peer.coef_, atol=2e-3)
    np.testing.assert_allclose(own.intercept_, peer.intercept_, atol=2e-3)


def frame_of(power):
    X, exposure, y = policies(power)
    return pd.DataFrame(X, columns=["a", "b", "c"]).assign(years=exposure), y


def test_partial_fit_keeps_the_exposure():
    X, y = frame_of(1)
    online = lamella.LMSRegressor(loss="poisson", exposure="years")
    for _ in range(10):
        online.partial_fit(X, y)
    exact = lamella.PoissonRegressor(exposure="years").fit(X, y)
    deviances = [mean_tweedie_deviance(y, each.predict(X), power=1) for each in (online, exact)]
    assert deviances[0] == pytest.approx(deviances[1], rel=0.02)


@pytest.mark.parametrize("name", GLMS)
def test_a_saved_model_opens_as_the_estimator_of_its_loss(name):
    X, y = frame_of(GLMS[name][1])
    own = getattr(lamella, name)(alpha=0.1, exposure="years", **GLMS[name][0]).fit(X, y)
    own.save("m")
    loaded = lamella.load("m")
    assert type(loaded) is type(own)
    np.testing.assert_allclose(loaded.fit(X, y).predict(X), own.predict(X), rtol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (lamella.TweedieRegressor(power=0), "power must be from 1 to 2"),
        (lamella.PoissonRegressor(alpha=-1), "alpha must be a number"),
        (lamella.GammaRegressor(), "needs values above zero"),
        (lamella.LinearSVR(exposure="years"), "needs a log link"),
        (lamella.PoissonRegressor(exposure="years", ignore=["years"]), "in both"),
    ],
)
def test_an_impossible_request_is_an_error(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*frame_of(1))


@pytest.mark.parametrize("learner", ["linear-svm", "lms"])
@pytest.mark.parametrize("loss", ["huber", "tweedie"])
def test_the_exports_match(learner, loss):
    X, y = frame_of(1.5)
    X.assign(y=y).to_csv("train.csv", index=False)
    words = ("--learner", learner, "--loss", loss, "-o", "m")
    words += ("--exposure", "years") if loss == "tweedie" else ()
    command("train", "train.csv", "--target", "y", *words)
    new = X[:8].copy()
    new.loc[:2, "years"] = [np.nan, 0, 100]
    new.to_csv("new.csv", index=False)
    with warnings.catch_warnings(action="ignore"):
        feeds = lamella.load("m").export_inputs(new)
    assert_exports_match("m", feeds, predicted("m", "new.csv"), compilers=["gcc"])
