"""The kernel SVMs, the nets and the perceptron beside scikit-learn's, on its bundled data."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import datasets, linear_model, neural_network, svm
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, minmax_scale, scale

import lamella

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CLASS_WEIGHTS = [None, "balanced", {0: 3, 1: 0.5}]
WEIGHTED = pytest.mark.parametrize("weighted", [False, True])


@functools.cache
def bundled(name):
    return getattr(datasets, f"load_{name}")(return_X_y=True)


def weights_for(y, weighted):
    """They depend on y, so that it matters whether "balanced" takes them into account."""
    return np.random.default_rng(0).uniform(0.5, 2, len(y)) * (1 + (y == 1)) if weighted else None


def held_out_score(estimator, name, weighted=False):
    X, new, y, actual = train_test_split(*bundled(name), test_size=0.4, random_state=0)
    prefix = f"{estimator.steps[-1][0]}__" if hasattr(estimator, "steps") else ""
    given = {f"{prefix}sample_weight": weights_for(y, weighted)}
    return estimator.fit(X, y, **given).score(new, actual)


# Kernel SVMs.


@WEIGHTED
@pytest.mark.parametrize("class_weight", CLASS_WEIGHTS)
@pytest.mark.parametrize("data", ["iris", "wine", "breast_cancer"])
@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
@pytest.mark.filterwarnings("ignore:class_weight multiplies C")
def test_an_unscaled_classifier_has_the_same_decisions(name, data, class_weight, weighted):
    X, y = bundled(data)
    X, weights = scale(X), weights_for(y, weighted)
    given = {"class_weight": class_weight, "tol": 1e-6} | ({"nu": 0.3} if name == "NuSVC" else {})
    ours = getattr(lamella, name)(scale=False, **given).fit(X, y, weights)
    theirs = getattr(svm, name)(break_ties=True, **given).fit(X, y, weights)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=2e-3)
    assert (ours.predict(X) == theirs.predict(X)).all()


def test_nu_svc_says_that_class_weights_have_no_effect():
    with pytest.warns(lamella.DataWarning, match="has no effect"):
        lamella.NuSVC(class_weight={0: 100}).fit(*bundled("iris"))


@WEIGHTED
@pytest.mark.parametrize("class_weight", CLASS_WEIGHTS)
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("data", ["iris", "breast_cancer"])
def test_a_linear_svm_weighs_classes_alike(data, loss, class_weight, weighted):
    X, y = bundled(data)
    X, weights = scale(X), weights_for(y, weighted)
    given = {"class_weight": class_weight, "loss": loss, "C": 0.1, "tol": 1e-9, "max_iter": 10**6}
    ours = lamella.LinearSVC(scale=False, **given).fit(X, y, weights)
    theirs = svm.LinearSVC(**given).fit(X, y, weights)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=5e-3)


@WEIGHTED
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    "given",
    [
        {"gamma": 0.3},
        {"gamma": "auto"},
        {"gamma": 0.05, "kernel": "poly", "degree": 2},
        {"gamma": 0.002, "kernel": "sigmoid"},
    ],
)
@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_a_given_gamma_applies_to_an_array_as_it_is(name, given, form, weighted):
    X, y = bundled("iris")
    X, weights = X[50:] - 3, weights_for(y[50:], weighted)
    X, y = form(X), y[50:]
    given = given | {"tol": 1e-7} | ({} if name.startswith("SV") else {"nu": 0.413})
    ours = getattr(lamella, name)(**given).fit(X, y, weights)
    theirs = getattr(svm, name)(**given).fit(X, y, weights)
    method = "predict" if name.endswith("R") else "decision_function"
    assert not ours.scaled_
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=5e-3, rtol=5e-3)


def test_a_gamma_for_the_digits_scores_as_well():
    theirs = held_out_score(svm.SVC(gamma=0.001), "digits")
    assert held_out_score(lamella.SVC(gamma=0.001), "digits") == pytest.approx(theirs, abs=0.002)


def test_a_gamma_applies_to_the_scaled_columns_of_a_table_or_on_request():
    X, y = bundled("wine")
    table = pd.DataFrame(X).add_prefix("x")
    of_table = lamella.SVC(gamma=0.05).fit(table, y)
    on_request = lamella.SVC(gamma=0.05, scale=True).fit(X, y)
    assert of_table.scaled_
    assert_allclose(on_request.decision_function(X), of_table.decision_function(table))


@pytest.mark.parametrize("gamma", ["scale", 0.001])
def test_a_loaded_svm_fits_again_as_it_did(gamma):
    X, y = bundled("wine")
    fitted = lamella.SVC(gamma=gamma).fit(X, y)
    fitted.save("m.lamella")
    again = clone(lamella.load("m.lamella")).fit(X, y)
    assert_allclose(again.decision_function(X), fitted.decision_function(X))


def test_a_search_takes_gamma_as_the_estimator_does():
    X, y = bundled("iris")
    search = lamella.TunedClassifier(lamella.SVC(), {"gamma": [0.5, 500]}).fit(X, y)
    direct = lamella.SVC(**search.best_params_).fit(X, y)
    assert not search.best_estimator_.scaled_
    assert_allclose(search.decision_function(X), direct.decision_function(X), atol=1e-3)


@pytest.mark.parametrize(
    ("data", "steps"),
    [("digits", [PCA(60)]), ("iris", [PCA()]), ("wine", [StandardScaler(), PCA()])],
)
def test_principal_components_keep_their_sizes(data, steps):
    ours, theirs = (held_out_score(make_pipeline(*steps, m.SVC()), data) for m in (lamella, svm))
    assert ours >= theirs - 0.01


def test_so_do_some_rows_of_principal_components():
    X, y = bundled("digits")
    X = PCA(60).fit_transform(X)
    ours, theirs = (m.SVC().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) for m in (lamella, svm))
    assert ours >= theirs - 0.01


@WEIGHTED
@pytest.mark.parametrize(
    ("ours", "theirs", "data"),
    [
        (lamella.SVC(), svm.SVC(), "wine"),
        (lamella.SVC(), svm.SVC(), "breast_cancer"),
        (lamella.SVC(class_weight="balanced"), svm.SVC(class_weight="balanced"), "breast_cancer"),
        (lamella.NuSVC(), svm.NuSVC(), "wine"),
        (lamella.SVR(), svm.SVR(C=50), "diabetes"),
        (lamella.NuSVR(), svm.NuSVR(C=50), "diabetes"),
        (lamella.Perceptron(), linear_model.Perceptron(), "wine"),
        (lamella.Perceptron(), linear_model.Perceptron(), "breast_cancer"),
        (
            lamella.MLPClassifier(preset="fast"),
            neural_network.MLPClassifier(random_state=0),
            "wine",
        ),
        (lamella.MLPRegressor(preset="fast"), linear_model.Ridge(), "diabetes"),
    ],
)
def test_raw_columns_score_as_well_as_standardised_ones_do_there(ours, theirs, data, weighted):
    standardised = held_out_score(make_pipeline(StandardScaler(), theirs), data, weighted)
    assert held_out_score(ours, data, weighted) >= standardised - 0.04


@pytest.mark.parametrize(("kernel", "classes"), [("rbf", 3), ("linear", 2)])
def test_an_infinite_cost_is_a_hard_margin(kernel, classes):
    X, y = (each[: 50 * classes] for each in bundled("iris"))
    given = {"C": np.inf, "kernel": kernel, "gamma": 1, "tol": 1e-6}
    given["decision_function_shape"] = "ovo"
    ours = lamella.SVC(scale=False, **given).fit(X, y)
    assert_allclose(
        ours.decision_function(X), svm.SVC(**given).fit(X, y).decision_function(X), atol=5e-3
    )
    assert ours.score(X, y) == 1
    ours.save("m.lamella")
    assert np.isposinf(lamella.load("m.lamella").C)


@pytest.mark.parametrize("kind", [lamella.SVC, lamella.SVR])
def test_a_hard_margin_that_does_not_exist_is_an_error(kind):
    with pytest.raises(ValueError, match=r"no hard margin.*give a finite C"):
        kind(C=np.inf, kernel="linear").fit(*bundled("iris"))


# Nets.


def linear_net_beside_theirs(weights=None, **given):
    """A net without hidden layers, and scikit-learn's from the same start: all zeros."""

    class FromZeros(neural_network.MLPRegressor):
        def _init_coef(self, fan_in, fan_out, dtype):
            return np.zeros((fan_in, fan_out), dtype), np.zeros(fan_out, dtype)

    X, y = (scale(each) for each in bundled("diabetes"))
    usual = {"hidden_layer_sizes": (), "solver": "sgd", "momentum": 0.9, "shuffle": False}
    usual |= {"learning_rate": "constant", "learning_rate_init": 0.01, "batch_size": 34}
    usual |= {"alpha": 0, "max_iter": 3, "early_stopping": False}
    plain = {"members": 1, "embedding": 0, "averaging": 0, "initial_range": 0, "scale": False}
    ours = lamella.MLPRegressor(**plain, **usual | given).fit(X, y, weights)
    return ours, FromZeros(**usual | given).fit(X, y, weights)


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"nesterovs_momentum": False},
        {"alpha": 20},
        {"alpha": 20, "weights": np.full(442, 3.0)},
        {"weights": np.tile([0.5, 3], 221)},
        {"learning_rate": "invscaling"},
        {"learning_rate": "invscaling", "power_t": 0.1},
        {"solver": "adam", "beta_1": 0.8, "beta_2": 0.99},
        {"tol": 1e-3, "n_iter_no_change": 2, "max_iter": 500},
        {"tol": 1e-3, "n_iter_no_change": 10, "max_iter": 500},
        {"tol": 1e-3, "n_iter_no_change": 2, "max_iter": 500, "learning_rate": "adaptive"},
    ],
)
def test_a_net_takes_the_same_steps(given):
    ours, theirs = linear_net_beside_theirs(**given)
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.coefs_[0], theirs.coefs_[0], atol=1e-4)
    assert_allclose(ours.intercepts_[0], theirs.intercepts_[0], atol=1e-4)


@pytest.mark.parametrize("scaled", [True, False])
@pytest.mark.parametrize("data", ["iris", "wine"])
def test_a_large_rate_with_momentum_learns(data, scaled):
    X, y = bundled(data)
    given = {"solver": "sgd", "learning_rate": "constant", "learning_rate_init": 0.2}
    net = lamella.MLPClassifier(momentum=0.9, scale=scaled, **given).fit(minmax_scale(X), y)
    assert net.score(minmax_scale(X), y) > 0.96


def test_a_net_for_two_classes_shows_one_logistic_output():
    X, y = bundled("breast_cancer")
    X = minmax_scale(X)
    net = lamella.BackpropClassifier((5,), max_iter=5, scale=False).fit(X, y)
    theirs = neural_network.MLPClassifier((5,), max_iter=1).fit(X, y)
    theirs.coefs_, theirs.intercepts_ = net.coefs_, net.intercepts_
    assert_allclose(theirs.predict_proba(X), net.predict_proba(X), atol=1e-5)


# The perceptron.


@WEIGHTED
@pytest.mark.parametrize("class_weight", CLASS_WEIGHTS)
@pytest.mark.parametrize("data", ["iris", "wine", "breast_cancer"])
@pytest.mark.parametrize("stop", [{"tol": None}, {"tol": 0.01, "n_iter_no_change": 3}])
def test_an_unscaled_perceptron_has_the_same_weights(stop, data, class_weight, weighted):
    X, y = bundled(data)
    order = np.random.default_rng(0).permutation(len(y))
    X, y = scale(X)[order], y[order]
    given = {"class_weight": class_weight, "shuffle": False, "eta0": 0.5, "max_iter": 12, **stop}
    ours = lamella.Perceptron(scale=False, average=False, **given)
    theirs = linear_model.Perceptron(**given)
    for each in (ours, theirs):
        each.fit(X, y, sample_weight=weights_for(y, weighted))
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)
