"""Parameters and attributes mean what they do in scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from conftest import CLASSIFIERS, REGRESSORS, answers, blobs, customers, quick
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model, neural_network, svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.utils import get_tags

import lamella

KERNELS = ["rbf", "linear", "poly", "sigmoid"]


def problem(classes):
    """With an offset, and a column that only new rows use."""
    X, y = blobs(240, classes=classes or 3)
    X = np.column_stack([X + 0.5, np.arange(240) >= 200])
    return X[:200], y[:200] if classes else np.sin(X[:200, 0]) + X[:200, 1], X[200:]


def assert_same_machine(ours, theirs, new, method):
    assert_allclose(getattr(ours, method)(new), getattr(theirs, method)(new), atol=2e-3)
    assert ours.support_.tolist() == theirs.support_.tolist()
    assert ours.n_support_.tolist() == theirs.n_support_.tolist()
    assert_allclose(ours.intercept_, theirs.intercept_, atol=2e-3)
    for name in ["dual_coef_", "support_vectors_"]:
        pair = [sparse.csr_array(getattr(each, name)).toarray() for each in (ours, theirs)]
        assert_allclose(*pair, atol=0.02)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("name", "classes"), [("SVC", 2), ("SVC", 4), ("SVR", 0)])
def test_without_scaling_an_svm_is_scikit_learns(name, classes, kernel, form):
    X, y, new = problem(classes)
    given = {"kernel": kernel, "tol": 1e-6} | ({"gamma": 0.01} if kernel == "sigmoid" else {})
    ours = getattr(lamella, name)(scale=False, **given).fit(form(X), y)
    theirs = getattr(svm, name)(**given).fit(form(X), y)
    assert_same_machine(ours, theirs, form(new), "decision_function" if classes else "predict")
    if kernel == "linear":
        assert_allclose(ours.coef_, sparse.csr_array(theirs.coef_).toarray(), atol=2e-3)


@pytest.mark.parametrize(
    ("name", "classes", "given"),
    [
        ("SVC", 4, {"decision_function_shape": "ovo", "gamma": "auto", "C": 3}),
        ("SVC", 3, {"class_weight": {0: 3, 2: 0.5}}),
        ("SVC", 2, {"class_weight": "balanced", "shrinking": False}),
        ("NuSVC", 3, {"nu": 0.4}),
        ("NuSVR", 0, {"nu": 0.4, "C": 2}),
        ("OneClassSVM", 2, {"nu": 0.3}),
    ],
)
def test_the_other_forms_match_too(name, classes, given):
    X, y, new = problem(classes)
    ours = getattr(lamella, name)(scale=False, tol=1e-6, **given).fit(X, y)
    theirs = getattr(svm, name)(tol=1e-6, **given).fit(X, y)
    assert_same_machine(ours, theirs, new, "decision_function" if classes else "predict")


def test_a_kernel_may_be_a_function():
    X, y, new = problem(3)
    ours = lamella.SVC(kernel=laplacian_kernel, tol=1e-6).fit(X, y)
    theirs = svm.SVC(kernel=laplacian_kernel, tol=1e-6).fit(X, y)
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-3)


def test_support_counts_rows_of_weight_zero_and_vectors_are_unscaled():
    X, y = blobs()
    whole = lamella.SVC().fit(100 * X, y, sample_weight=np.arange(120) >= 30)
    rest = lamella.SVC().fit(100 * X[30:], y[30:])
    assert (whole.support_ == rest.support_ + 30).all()
    assert (whole.support_vectors_ == 100 * X[whole.support_]).all()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lamella.LinearSVC(C=0.3, tol=1e-9), svm.LinearSVC(C=0.3, tol=1e-9)),
        (
            lamella.LinearSVR(loss="epsilon_insensitive", epsilon=0.2, tol=1e-7, max_iter=10**6),
            svm.LinearSVR(epsilon=0.2, tol=1e-9, max_iter=10**7),
        ),
        (
            lamella.LogisticRegression(fit_intercept=False, tol=1e-9, solver="saga"),
            linear_model.LogisticRegression(fit_intercept=False, tol=1e-9),
        ),
        (
            lamella.LogisticRegression(None, tol=1e-9),
            linear_model.LogisticRegression(C=np.inf, tol=1e-9),
        ),
        (
            lamella.LogisticRegression(l1_ratio=1, C=0.1, tol=1e-9, solver="liblinear"),
            linear_model.LogisticRegression(l1_ratio=1, C=0.1, tol=1e-9, solver="liblinear"),
        ),
        (
            lamella.Perceptron(shuffle=False, average=False, max_iter=1, eta0=0.5),
            linear_model.Perceptron(shuffle=False, max_iter=1, eta0=0.5),
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_without_scaling_a_linear_model_is_scikit_learns(ours, theirs):
    X, y, _ = problem(2)
    ours.set_params(scale=False).fit(X, y)
    assert_allclose(ours.coef_, theirs.fit(X, y).coef_, atol=2e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=2e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "estimator",
    [
        lamella.LogisticRegression(),
        lamella.LinearSVR(),
        lamella.LMSRegressor(),
        lamella.Perceptron(),
        lamella.SVC(kernel="linear", decision_function_shape="ovo"),
        lamella.SVR(kernel="linear"),
    ],
)
def test_coef_is_in_the_units_of_the_data(estimator, form):
    X = np.random.default_rng(0).uniform(size=(90, 4)) * [1000, 0, 0.01, 1] + [5000, 0, 0, -1]
    y = 100 * np.digitize(X[:, 0] + 1e5 * X[:, 2], [5800, 6200])
    estimator.fit(form(X), y)
    given = getattr(estimator, "decision_function", estimator.predict)(X)
    sums = X @ estimator.coef_.T + estimator.intercept_
    assert_allclose(sums.squeeze(), given, atol=2e-3, rtol=1e-4)


def test_coef_has_a_name_for_each_level_and_one_weight_for_a_truth():
    X, _, y = customers()
    named = lamella.LinearSVR(C=100).fit(X[["age", "city"]].fillna("Oslo"), X["age"])
    assert dict(zip(named.coef_names_, named.coef_, strict=True))["age"] == pytest.approx(1, 0.01)
    assert "city=Oslo" in named.coef_names_
    plain = lamella.LinearSVR().fit(X[["member", "age"]], y)
    assert plain.coef_names_.tolist() == ["member", "age"]
    assert plain.coef_ == pytest.approx([1, 0.05], abs=0.1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_plain_net_shows_its_layers_and_its_losses():
    X = np.random.default_rng(0).uniform(size=(100, 3)) * 50
    net = lamella.BackpropRegressor((7,), "tanh", max_iter=12).fit(X, 1000 + X[:, 0])
    hidden = np.tanh(X @ net.coefs_[0] + net.intercepts_[0])
    assert_allclose((hidden @ net.coefs_[1] + net.intercepts_[1])[:, 0], net.predict(X), rtol=1e-5)
    assert len(net.loss_curve_) == len(net.validation_loss_curve_) == net.n_iter_ == 12
    assert net.loss_curve_[0] > net.loss_
    assert not hasattr(quick(lamella.MLPRegressor).fit(X, X[:, 0]), "coefs_")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_alpha_shrinks_as_much_as_scikit_learns():
    X, _ = blobs(100)
    y = X @ [1, 2, 3, 4]
    given = {"alpha": 50, "max_iter": 3000, "learning_rate_init": 0.01, "early_stopping": False}
    ours = lamella.BackpropRegressor((), scale=False, batch_size=100, **given).fit(X, y)
    theirs = neural_network.MLPRegressor(hidden_layer_sizes=(), tol=0, random_state=0, **given).fit(
        X, y
    )
    assert_allclose(ours.coefs_[0], theirs.coefs_[0], atol=0.02)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(
    "names",
    [
        ["10", "9", "1.0", "1"],
        ["", "NA", "a", "A"],
        [-3, 2**60, 2**60 + 1],
        [False, True],
        [1.0, 2.0],
    ],
)
def test_labels_come_back_as_they_were_given(kind, names):
    X, places = blobs(classes=len(names))
    y = np.array(names)[places]
    fitted = quick(kind).fit(X, y)
    assert fitted.classes_.tolist() == sorted(names)
    assert fitted.predict(X).dtype == y.dtype
    assert (
        answers(fitted, X) == answers(quick(kind).fit(X, np.unique(y, return_inverse=True)[1]), X)
    ).all()
    fitted.save("m.lamella")
    assert lamella.load("m.lamella").predict(X).tolist() == fitted.predict(X).tolist()


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_class_without_weight_keeps_its_column(kind):
    X, y = blobs()
    fitted = quick(kind).fit(X, np.array(["a", "b", "c"])[y], sample_weight=y > 0)
    assert fitted.classes_.tolist() == ["a", "b", "c"]
    assert (fitted.classes_[answers(fitted, X).argmax(axis=1)] == fitted.predict(X)).all()
    assert np.mean(fitted.predict(X[y == 2]) == "c") > 0.7
    assert np.mean(fitted.predict(X) == "a") < 0.05
    fitted.save("m.lamella")
    assert answers(lamella.load("m.lamella"), X).shape == (120, 3)


def test_an_svm_gives_such_a_class_no_chance():
    X, y = blobs()
    chances = lamella.SVC(probability=True).fit(X, y, sample_weight=y > 0).predict_proba(X)
    assert chances[:, 0].max() < 0.1


@pytest.mark.parametrize("kind", [lamella.LinearSVR, lamella.LMSRegressor, lamella.Perceptron])
def test_no_intercept_means_none_with_scaling_too(kind):
    X, y = blobs()
    fitted = kind(fit_intercept=False).fit(X + 5, y + 100)
    assert not fitted.intercept_.any()
    assert not answers(fitted, np.zeros((1, 4))).any()


def test_a_net_takes_several_targets():
    X, y = blobs(300)
    flags = np.column_stack([y == 0, y == 1, y == 9]).astype(int)
    labels = quick(lamella.MLPClassifier).fit(X, flags)
    assert np.mean((labels.predict_proba(X) > 0.5) == flags) > 0.85
    assert labels.predict(X).shape == (300, 3)
    both = pd.DataFrame({"low": X[:, 0], "high": 1000 * X[:, 1]})
    assert quick(lamella.MLPRegressor).fit(X, both).score(X, both) > 0.95


@pytest.mark.parametrize("kind", REGRESSORS)
def test_units_do_not_matter_and_intervals_cover(kind):
    random = np.random.default_rng(0)
    x = random.uniform(50, 250, (1200, 1))
    y = 3000 * x[:, 0] + 50_000 + random.normal(0, 9000, 1200)
    if get_tags(kind()).target_tags.positive_only:
        x = np.log(3000 * x + 50_000)  # in which a log link is linear
    fitted = quick(kind, validation_fraction=0.3).fit(x[:800], y[:800])
    assert min(fitted.score(x[800:], y[800:]), fitted.validation_score_) > 0.99
    lower, upper = fitted.predict_interval(x[800:], 0.8)
    assert np.mean((lower < y[800:]) & (y[800:] < upper)) == pytest.approx(0.8, abs=0.08)


def test_groups_are_held_out_together():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 8)
    X, y = random.normal(size=(60, 6))[groups], random.integers(2, size=60)[groups]
    machine = lamella.SVC(C=100, gamma=2, validation_fraction=0.3)
    assert machine.fit(X, y).validation_score_ > 0.95
    assert machine.fit(X, y, groups=groups).validation_score_ < 0.75


def test_random_state_repeats_or_draws():
    X, y = blobs()

    def fit(seed):
        return quick(lamella.MLPClassifier, random_state=seed).fit(X, y).predict_proba(X)

    assert (fit(np.random.RandomState(3)) == fit(np.random.RandomState(3))).all()
    assert (fit(None) != fit(None)).any()


@pytest.mark.parametrize(
    "estimator",
    [
        lamella.MLPClassifier(max_iter=1),
        lamella.BackpropRegressor(max_iter=2),
        lamella.SVC(C=1000, max_iter=1),
        lamella.SVR(C=1000, time_limit=1e-6),
        lamella.LinearSVC(loss="hinge", max_iter=1),
        lamella.LogisticRegression(max_iter=1, tol=1e-12),
        lamella.Perceptron(max_iter=2),
    ],
)
def test_an_unconverged_fit_warns_at_the_callers_line(estimator):
    with pytest.warns(ConvergenceWarning, match="max_iter|time_limit") as caught:
        estimator.fit(*blobs(3000))
    assert [warning.filename for warning in caught] == [__file__]


ONLINE = [kind for kind in CLASSIFIERS + REGRESSORS if hasattr(kind, "partial_fit")]


@pytest.mark.parametrize("kind", ONLINE)
@pytest.mark.parametrize("size", [1, 40])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_partial_fits_add_up_to_one_pass(kind, size):
    X, y = blobs(320)
    X = (X > 1).astype(float)
    given = {"scale": False, "shuffle": False}
    classes = {"classes": [0, 1, 2]} if kind in CLASSIFIERS else {}
    stepped = kind(**given)
    for first in range(0, 320, size):
        stepped.partial_fit(X[first : first + size], y[first : first + size], **classes)
    assert_allclose(answers(stepped, X), answers(kind(max_iter=1, **given).fit(X, y), X), atol=1e-5)


@pytest.mark.parametrize("kind", [lamella.Winnow, lamella.LMSRegressor])
@pytest.mark.parametrize("form", ["array", "frame"])
def test_partial_fit_a_row_at_a_time_still_finds_the_scales(kind, form):
    X, labels, value = customers(400)
    X = X[["age", "member", "city", "since"]].assign(age=X["age"] + 1000)
    X = X if form == "frame" else X[["age", "member"]].to_numpy(float)
    y, classes = (labels, [["no", "yes"]]) if kind is lamella.Winnow else (1000 * value, [])
    learner = kind()
    for row in range(400):
        learner.partial_fit(X[row : row + 1], y[row : row + 1], *classes)
    assert learner.score(X, y) > 0.7


@pytest.mark.parametrize("form", ["levels", "sparse"])
def test_partial_fit_learns_what_the_first_rows_lacked(form):
    def rows(*places):
        if form == "sparse":
            return sparse.csr_array(np.eye(5000)[list(places)])
        return pd.DataFrame({"city": [f"city {place}" for place in places]})

    learner = lamella.OnlineLogisticRegression().partial_fit(
        rows(0, 0), ["a", "a"], ["a", "b", "c"]
    )
    learner.save("m.lamella")
    learner = lamella.load("m.lamella")
    for _ in range(20):
        learner.partial_fit(rows(0, 7, 4000), ["a", "b", "c"])
    assert learner.predict(rows(4000, 7, 0)).tolist() == ["c", "b", "a"]
    with pytest.raises(ValueError, match="the label 'd'"):
        learner.partial_fit(rows(0), ["d"])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_warm_start_goes_on():
    X, y = blobs()
    given = {"shuffle": False, "average": False}
    twice = lamella.Perceptron(max_iter=1, warm_start=True, **given).fit(X, y).fit(X, y)
    assert_allclose(twice.coef_, lamella.Perceptron(max_iter=2, **given).fit(X, y).coef_)
