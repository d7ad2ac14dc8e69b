"""The linear estimators are linear, and with scikit-learn's names they have its answers."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets, linear_model, svm
from sklearn.feature_selection import RFE
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lamella

TABLES = {
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
    "cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
}
WEIGHTS = ["none", "rows", "classes", "both"]


def weights_for(kind, y):
    """The sample weights, and the parameters that give the class weights."""
    rows = np.random.default_rng(0).integers(1, 4, len(y)) if kind in ("rows", "both") else None
    return rows, {"class_weight": {"classes": {0: 3.0}, "both": "balanced"}.get(kind)}


def fit_both(own, peer, X, y, rows, scale):
    """Fits Lamella on X, and scikit-learn on what Lamella's learner sees of it."""
    seen = StandardScaler().fit(X, sample_weight=rows).transform(X) if scale else X
    with warnings.catch_warnings(action="ignore"):
        peer.fit(seen, y, sample_weight=rows)
    return own.set_params(scale=scale, outliers="keep").fit(X, y, sample_weight=rows), peer, seen


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("table", TABLES)
def test_logistic_regression_has_scikit_learns_probabilities(table, scale, weights):
    X, y = (part[:500] for part in TABLES[table](return_X_y=True))
    rows, classes = weights_for(weights, y)
    own, peer, seen = fit_both(
        lamella.LogisticRegression(C=0.5, tol=1e-8, **classes),
        linear_model.LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-10, **classes),
        *(X, y, rows, scale),
    )
    assert own.stop_reason_ == "converged"
    np.testing.assert_allclose(own.predict_proba(X), peer.predict_proba(seen), atol=1e-3)


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("table", ["iris", "cancer"])
def test_a_linear_svm_has_scikit_learns_decisions(table, scale, weights):
    X, y = TABLES[table](return_X_y=True)
    X = X / X.max(axis=0)  # LIBLINEAR does not converge on the raw columns
    rows, classes = weights_for(weights, y)
    own, peer, seen = fit_both(
        lamella.LinearSVC(tol=1e-9, **classes),
        svm.LinearSVC(tol=1e-10, max_iter=10_000, **classes),
        *(X, y, rows, scale),
    )
    np.testing.assert_allclose(own.decision_function(X), peer.decision_function(seen), atol=5e-3)


@pytest.mark.parametrize("weights", ["none", "rows"])
@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
def test_linear_support_vector_regression_has_scikit_learns_predictions(loss, weights):
    X, y = datasets.load_diabetes(return_X_y=True)
    given = {"C": 3, "epsilon": 5, "loss": loss, "tol": 1e-8, "max_iter": 100_000}
    rows, _ = weights_for(weights, y)
    own, peer, _ = fit_both(lamella.LinearSVR(**given), svm.LinearSVR(**given), X, y, rows, False)
    np.testing.assert_allclose(own.predict(X), peer.predict(X), atol=0.1)


@pytest.mark.parametrize("cost", [0.01, 1, 100])
@pytest.mark.parametrize("classes", [2, 11])
def test_wide_sparse_rows_reach_scikit_learns_optimum(classes, cost):
    random = np.random.default_rng(0)
    X = sparse.random_array((600, 3000), density=0.01, rng=random, format="csr")
    y = (X @ random.normal(size=(3000, classes)) + np.linspace(0, 3, classes)).argmax(axis=1)
    own = lamella.LogisticRegression(C=cost, tol=1e-7, scale=False).fit(X, y)
    peer = linear_model.LogisticRegression(C=cost, tol=1e-9, max_iter=10_000).fit(X, y)
    assert own.stop_reason_ == "converged"
    np.testing.assert_allclose(own.predict_proba(X), peer.predict_proba(X), atol=2e-3)


@pytest.mark.parametrize("table", ["iris", "cancer"])
def test_the_l1_penalty_has_scikit_learns_probabilities(table):
    X, y = TABLES[table](return_X_y=True)
    own, peer, seen = fit_both(
        lamella.LogisticRegression(C=0.1, l1_ratio=1, tol=1e-6),
        linear_model.LogisticRegression(C=0.1, l1_ratio=1, solver="saga", tol=1e-8, max_iter=9999),
        *(X, y, None, True),
    )
    np.testing.assert_allclose(own.predict_proba(X), peer.predict_proba(seen), atol=5e-3)


def test_the_solver_liblinear_has_its_objective():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    given = {"solver": "liblinear", "C": 0.01, "intercept_scaling": 0.5, "tol": 1e-9}
    own, peer, seen = fit_both(
        lamella.LogisticRegression(**given),
        linear_model.LogisticRegression(**given),
        X,
        y,
        None,
        True,
    )
    np.testing.assert_allclose(own.decision_function(X), peer.decision_function(seen), atol=1e-3)


def test_a_penalty_that_is_named_wins_over_l1_ratio():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    assert lamella.LogisticRegression(penalty="l2", l1_ratio=1).fit(X, y).coef_.all()
    assert not lamella.LogisticRegression(l1_ratio=1).fit(X, y).coef_.all()


@pytest.mark.parametrize("kind", [lamella.LogisticRegression, lamella.OnlineLogisticRegression])
def test_logistic_regression_is_multinomial(kind):
    X, y = datasets.load_iris(return_X_y=True)
    scores = cross_validate(kind(), X, y, scoring=["accuracy", "neg_log_loss"])
    assert scores["test_accuracy"].mean() >= 0.96 - 1e-9
    assert scores["test_neg_log_loss"].mean() > -0.16
    model = kind().fit(X, y)
    powers = np.exp(model.decision_function(X))
    np.testing.assert_allclose(model.predict_proba(X), powers / powers.sum(1)[:, None], atol=1e-6)


@pytest.mark.parametrize("columns", [5, 1500])
def test_a_strong_penalty_leaves_the_mean_probability_at_the_class_share(columns):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1000, columns)), np.arange(1000) < 54
    model = lamella.LogisticRegression(C=0.01).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.054, abs=0.002)


@pytest.mark.parametrize(
    "model",
    [
        lamella.LogisticRegression(),
        lamella.OnlineLogisticRegression(),
        lamella.LinearSVC(),
        lamella.Perceptron(),
        lamella.LMSClassifier(),
        lamella.SVC(kernel="linear"),
    ],
    ids=repr,
)
def test_coef_and_intercept_are_the_model(model):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    model.fit(X, y)
    decisions = model.decision_function(X)
    np.testing.assert_allclose(
        X @ model.coef_[0] + model.intercept_[0], decisions, atol=1e-5 * np.abs(decisions).max()
    )


@pytest.mark.parametrize(
    "model",
    [lamella.LinearSVR(), lamella.LMSRegressor(), lamella.SVR(kernel="linear", epsilon=0.01)],
    ids=repr,
)
@pytest.mark.parametrize(
    ("seed", "rows", "skew"), [(0, 1000, 1), (1, 1000, 1), (2, 5000, 1), (3, 5000, 1.5)]
)
def test_a_line_through_a_skewed_column_is_exact(model, seed, rows, skew):
    x = np.random.default_rng(seed).lognormal(0, skew, (rows, 1))
    assert model.fit(x, 3 * x[:, 0]).predict([[20]])[0] == pytest.approx(60, rel=2e-3)


def test_both_ways_to_rank_columns_ignore_their_units():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 2))
    X, y = X * [1000, 0.001], X[:, 0] + 0.3 * random.normal(size=300) > 0
    by_importance = RFE(lamella.LinearSVC(), importance_getter="feature_importances_")
    after_scaling = make_pipeline(StandardScaler(), RFE(lamella.LinearSVC()))
    assert by_importance.fit(X, y).support_.tolist() == [True, False]
    assert after_scaling.fit(X, y)[-1].support_.tolist() == [True, False]
