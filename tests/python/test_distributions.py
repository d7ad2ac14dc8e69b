"""A regressor's intervals, quantiles, probabilities and scores describe one distribution."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import REGRESSORS, claims, command, noisy, quick, small_net
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, optimize, stats
from sklearn.exceptions import NotFittedError

import lamella

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:took each row by itself"
)

LEVELS = np.array([0.02, 0.1, 0.5, 0.77, 0.95])
CONTINUOUS = pytest.mark.parametrize(
    "distribution", [None, "none", "normal", "mixture", "quantiles"]
)
# A floor of 0 makes a third of the targets exactly 0.
FLOORS = pytest.mark.parametrize("floor", [-np.inf, 0])


def fitted_and_new_rows(distribution, floor=-np.inf):
    (X, y), (new, actual) = noisy(), noisy(12, seed=1)
    net = small_net(distribution=distribution).fit(X, np.maximum(y, floor))
    return net, new, np.maximum(actual, floor)


def above_own(model, X, values):
    """The probability that each row exceeds a value of its own."""
    return np.diag(model.predict_exceedance(X, values))


def everything(model, X, y):
    return [
        *model.predict_interval(X, 0.8),
        model.predict_quantiles(X, 0.3),
        model.predict_exceedance(X, 25),
        model.log_likelihood(X, y),
        model.crps(X, y),
    ]


@FLOORS
@CONTINUOUS
def test_exceedance_inverts_the_quantiles(distribution, floor):
    net, X, _ = fitted_and_new_rows(distribution, floor)
    quantiles = net.predict_quantiles(X, LEVELS)
    assert (np.diff(quantiles) >= 0).all()
    assert quantiles.min() >= floor
    for level, column in zip(LEVELS, quantiles.T, strict=True):
        above, on_floor = above_own(net, X, column), column == floor
        assert_allclose(above[~on_floor], 1 - level, atol=1e-6)
        assert (above[on_floor] <= 1 - level).all()


@FLOORS
@CONTINUOUS
def test_the_density_is_the_slope_of_the_distribution_function(distribution, floor):
    net, X, y = fitted_and_new_rows(distribution, floor)
    mass = above_own(net, X, y - 1e-6) - above_own(net, X, y + 1e-6)
    expected = np.where(y == floor, mass, mass / 2e-6)
    assert_allclose(np.exp(net.log_likelihood(X, y)), expected, rtol=1e-3)


@FLOORS
@CONTINUOUS
def test_the_crps_is_its_integral(distribution, floor):
    net, X, y = fitted_and_new_rows(distribution, floor)
    grid = np.arange(-100, 100, 0.01) + 0.005
    squares = (net.predict_exceedance(X, grid) - (grid < y[:, np.newaxis])) ** 2
    # The library's sum over levels is coarse where the quantiles leap from the floor.
    rtol = 0.1 if floor == 0 and distribution in (None, "none") else 0.01
    assert_allclose(net.crps(X, y), 0.01 * squares.sum(axis=1), rtol, atol=0.01)


@CONTINUOUS
def test_the_quantiles_hold_their_share_of_new_rows(distribution):
    net, (X, y) = fitted_and_new_rows(distribution)[0], noisy(4000, seed=2)
    below = (y[:, np.newaxis] <= net.predict_quantiles(X, LEVELS)).mean(axis=0)
    assert_allclose(below, LEVELS, atol=0.08)


def test_a_normal_is_scipys():
    net, X, y = fitted_and_new_rows("normal")
    mean = net.predict(X)
    normal = stats.norm(mean, net.predict_quantiles(X, stats.norm.cdf(1)) - mean)
    assert_allclose(net.predict_quantiles(X, LEVELS).T, normal.ppf(LEVELS[:, np.newaxis]), 1e-6)
    assert_allclose(net.predict_interval(X, 0.9), normal.interval(0.9), 1e-6)
    assert_allclose(net.predict_exceedance(X, 3), normal.sf(3), 1e-6)
    assert_allclose(net.log_likelihood(X, y), normal.logpdf(y), 1e-6)
    z = (y - mean) / normal.std()
    crps = z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - 1 / np.sqrt(np.pi)
    assert_allclose(net.crps(X, y), normal.std() * crps, 1e-6)


def test_a_mixtures_prediction_is_its_mean():
    net, X, _ = fitted_and_new_rows("mixture")
    grid = np.linspace(-100, 100, 4001)
    mean = grid[0] + integrate.trapezoid(net.predict_exceedance(X, grid), grid)
    assert_allclose(net.predict(X), mean, atol=1e-3)


def negative_binomial(mean, log_of_zero):
    """Recovers the dispersion from the probability of a count of 0."""
    r = np.array(
        [
            optimize.brentq(lambda r, m, p: -r * np.log1p(m / r) - p, 1e-3, 1e7, pair)
            for pair in zip(mean, log_of_zero, strict=True)
        ]
    )
    return stats.nbinom(r, r / (r + mean))


@pytest.mark.parametrize("rate", [0.2, 3, 2000])
@pytest.mark.parametrize("distribution", ["poisson", "negative_binomial"])
def test_counts_are_scipys(distribution, rate):
    net = small_net(distribution=distribution, exposure=2).fit(*claims(rate=rate))
    X, y = claims(12, seed=1, rate=rate)
    mean = net.predict(X)
    assert_allclose(net.predict(X * [1, 1, 0.9]), 0.9 * mean, 1e-5)
    theirs = stats.poisson(mean)
    if distribution != "poisson":
        theirs = negative_binomial(mean, net.log_likelihood(X, 0 * y))
    # Large counts are summed in runs, and small ones exactly.
    rtol = 1e-3 if rate > 100 else 1e-6
    assert_allclose(net.predict_quantiles(X, LEVELS).T, theirs.ppf(LEVELS[:, np.newaxis]), rtol)
    assert_allclose(above_own(net, X, y + 0.5), theirs.sf(y), atol=rtol)
    assert_allclose(net.log_likelihood(X, y), theirs.logpmf(y), 1e-6)
    counts = np.arange(50 * mean.max() + 50)[:, np.newaxis]
    assert_allclose(net.crps(X, y), ((theirs.cdf(counts) - (counts >= y)) ** 2).sum(axis=0), rtol)


@pytest.mark.parametrize("kind", REGRESSORS)
def test_every_regressor_has_them_and_keeps_them(kind):
    X, y = noisy(300)
    y += 25
    model = quick(kind, validation_fraction=0.3).fit(X, y)
    found = np.array(everything(model, X, y))
    assert found.shape == (6, 300)
    assert np.isfinite(found).all()
    assert np.mean(y < found[2]) == pytest.approx(0.3, abs=0.12)
    assert found[3].mean() == pytest.approx(np.mean(y > 25), abs=0.06)
    model.save("m")
    assert_array_equal(everything(lamella.load("m"), X, y), found)
    assert_array_equal(everything(pickle.loads(pickle.dumps(model)), X, y), found)


@pytest.mark.parametrize("estimator", [None, lamella.SVR(), small_net(distribution="normal")])
def test_a_tuned_regressor_has_them(estimator):
    if estimator is not None:
        estimator.set_params(validation_fraction=None)
    tuned = lamella.TunedRegressor(estimator, time_limit=2).fit(*noisy(400))
    X, y = noisy(2000, seed=1)
    lower, upper, *_ = found = everything(tuned, X, y)
    assert np.mean((lower < y) & (y < upper)) == pytest.approx(0.8, abs=0.1)
    tuned.save("m")
    assert_array_equal(everything(lamella.load("m"), X, y), found)


@pytest.mark.parametrize(
    "estimator",
    [lamella.PoissonRegressor(exposure=2), small_net(distribution="poisson", exposure=2)],
)
def test_a_search_keeps_its_estimators_loss_and_exposure(estimator):
    X, y = claims(400)
    estimator.set_params(validation_fraction=None)
    tuned = lamella.TunedRegressor(estimator, time_limit=1).fit(X, y)
    assert type(tuned.best_estimator_) is type(estimator)
    assert_allclose(tuned.predict(X * [1, 1, 0.9]), 0.9 * tuned.predict(X), 1e-5)


def test_a_recurrent_net_takes_an_exposure():
    X, y = claims(400)
    net = lamella.RecurrentRegressor("gru", 4, distribution="poisson", exposure=2)
    sequences = X.reshape(100, 4, 3)
    predicted = net.fit(sequences, y.reshape(100, 4)).predict(sequences)
    assert_allclose(net.predict(sequences * [1, 1, 0.9]), 0.9 * predicted, 1e-5)
    assert_allclose(net.predict_exceedance(sequences, 2), stats.poisson.sf(2, predicted), 1e-6)


def test_the_program_gives_the_same_numbers():
    X, y = noisy()
    rows = pd.DataFrame(X, columns=["a", "b"]).assign(y=y)
    rows.to_csv("rows.csv", index=False)
    net = small_net(distribution="mixture").fit(rows[["a", "b"]], rows["y"])
    net.save("m")
    *columns, log_likelihood, crps = everything(net, rows, y)
    asked = ("--interval", 0.8, "--quantiles", 0.3, "--exceed", 25)
    printed = pd.read_csv(io.StringIO(command("predict", "m", "rows.csv", *asked)))
    assert_allclose(printed[["lower", "upper", "q_0.3", "p_above_25"]].T, columns, 1e-4, 1e-4)
    scores = json.loads(command("evaluate", "m", "rows.csv", "--json"))
    assert scores["log_likelihood"] == pytest.approx(log_likelihood.mean(), 1e-4)
    assert scores["crps"] == pytest.approx(crps.mean(), 1e-4)


def test_several_targets_have_a_column_each_and_levels_come_last():
    X, y = noisy(400)
    both = np.column_stack([y, 1000 - y])
    net = small_net().fit(X, both)
    assert {each.shape for each in everything(net, X, both)} == {(400, 2)}
    quantiles = net.predict_quantiles(X, [0.1, 0.5, 0.9])
    assert quantiles.shape == (400, 2, 3)
    assert_allclose((both[:, :, np.newaxis] < quantiles).mean(0), [[0.1, 0.5, 0.9]] * 2, atol=0.08)
    assert net.predict_exceedance(X, [500]).tolist() == [[[0], [1]]] * 400
    assert net.crps(X, both).mean() < 5
    with pytest.raises(ValueError, match="the model has 2 targets"):
        net.crps(X, y)


@pytest.mark.parametrize("per_step", [False, True])
def test_sequences_get_them_in_the_form_of_their_labels(per_step):
    random = np.random.default_rng(0)
    X = [random.normal(size=(random.integers(2, 6), 1)) for _ in range(200)]
    y = [own[:, 0].cumsum() + random.normal(0, 0.3, len(own)) for own in X]
    y = y if per_step else [own[-1] for own in y]
    net = lamella.RecurrentRegressor("gru", 8, distribution="normal").fit(X, y)
    predicted = net.predict(X)
    for each in everything(net, X, y):
        assert list(map(np.shape, each)) == list(map(np.shape, predicted))
    assert np.shape(net.predict_quantiles(X, [0.1, 0.5])[0]) == (*np.shape(y[0]), 2)
    mean, actual = np.hstack(predicted), np.hstack(y)
    deviation = np.hstack(net.predict_quantiles(X, stats.norm.cdf(1))) - mean
    expected = stats.norm.logpdf(actual, mean, deviation)
    assert_allclose(np.hstack(net.log_likelihood(X, y)), expected, atol=1e-6)


def test_a_forecaster_has_them_for_one_step():
    units = 50 + 5 * np.sin(np.arange(900)) + np.random.default_rng(0).normal(size=900)
    rows = pd.DataFrame({"t": range(900), "units": units}).sample(frac=1, random_state=0)
    model = lamella.Forecaster(lamella.LinearSVR(), time="t", target="units").fit(rows)
    lower, upper, *_, crps = everything(model, rows, rows["units"])
    assert rows["units"].between(lower, upper).mean() == pytest.approx(0.8, abs=0.08)
    assert np.median(crps) < 0.6
    labels = lamella.Forecaster(lamella.LogisticRegression(), time="t", target="units")
    with pytest.raises(ValueError, match="predicts classes"):
        labels.fit(rows.assign(units=rows["units"] > 50)).predict_interval(rows)


def test_what_cannot_be_answered_is_refused():
    X, y = noisy(100)
    with pytest.raises(NotFittedError):
        lamella.SVR().predict_quantiles(X, 0.5)
    with pytest.raises(ValueError, match="with a validation_fraction"):
        lamella.SVR().fit(X, y).predict_quantiles(X, 0.5)
    model = lamella.SVR(validation_fraction=0.5).fit(X, y)
    for call, reason in [
        (lambda: model.predict_interval(X, 90), "between 0 and 1, not 90"),
        (lambda: model.predict_quantiles(X, [0.5, 0]), "between 0 and 1, not 0"),
        (lambda: model.predict_quantiles(X, 0.001), "needs 999 held-out rows"),
        (lambda: model.predict_quantiles(X, []), "a number or a list"),
        (lambda: model.predict_exceedance(X, np.nan), "finite"),
        (lambda: model.crps(X, y[1:]), "inconsistent numbers"),
        (lambda: model.log_likelihood(X, y * np.nan), "NaN"),
        (lambda: small_net(distribution="poisson").fit(X, y), "a count is"),
        (lambda: small_net(distribution="normal", loss="huber").fit(X, y), "leave out loss"),
    ]:
        with pytest.raises(ValueError, match=reason):
            call()


@pytest.mark.parametrize(
    ("parameters", "log_link"),
    [
        ({}, False),
        ({"loss": "absolute_error"}, False),
        ({"distribution": "normal"}, False),
        ({"distribution": "quantiles"}, False),
        ({"loss": "tweedie"}, True),
        ({"loss": "gamma", "scale": False}, True),
        ({"distribution": "poisson", "exposure": 2}, True),
        ({"distribution": "negative_binomial", "exposure": 2}, True),
    ],
)
def test_the_layers_of_a_plain_net_give_its_predictions(parameters, log_link):
    X, y = claims(400, rate=30)
    both = np.column_stack([y + 1, 7 * y + 100])
    net = small_net(members=1, embedding=0, activation="tanh", **parameters).fit(X, both)
    (first, last), (first_bias, last_bias) = net.coefs_, net.intercepts_
    outputs = np.tanh(X @ first + first_bias) @ last + last_bias
    if log_link:
        outputs = np.exp(outputs) * (X[:, 2:] if "exposure" in parameters else 1)
    assert_allclose(np.maximum(outputs, 0), net.predict(X), 1e-4, 1e-3)  # as y was never below 0
    net.save("m")
    restored = lamella.load("m").get_params()
    assert parameters.keys() - {"exposure"} <= {
        k for k in parameters if parameters[k] == restored[k]
    }


def test_a_mixture_has_no_plain_layers():
    net = small_net(members=1, embedding=0, distribution="mixture").fit(*noisy(100))
    assert not hasattr(net, "coefs_")
