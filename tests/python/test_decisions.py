"""A classifier decides by its `threshold` or its `costs`."""

import numpy as np
import pandas as pd
import pytest
from conftest import CLASSIFIERS, REGRESSORS, blobs, quick
from numpy.testing import assert_array_equal
from sklearn.base import clone

import lamella

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:took each row by itself"
)

PROBABLE = [kind for kind in CLASSIFIERS if "costs" in kind().get_params()]
COSTS = np.array([[0, 1, 7], [9, -1, 2], [1, 20, 0]])


def probable(kind, **parameters):
    asked = {"probability": True} if "probability" in kind().get_params() else {}
    return quick(kind, **asked, **parameters)


def assert_decides(model, X, expected):
    """The rule changes some labels, also after the model is saved and loaded."""
    assert (expected != model.predict_proba(X).argmax(axis=1)).any()
    assert_array_equal(model.predict(X), model.classes_[expected.astype(int)])
    model.save("m")
    assert_array_equal(lamella.load("m").predict(X), model.predict(X))


def test_each_estimator_has_only_the_parameters_of_its_task():
    for kind in CLASSIFIERS:
        names = kind().get_params().keys()
        assert not names & {
            "distribution",
            "components",
            "huber_delta",
            "tweedie_power",
            "exposure",
        }
        assert "poisson" not in kind.__doc__.partition("loss : ")[2].partition("\n")[0]
        assert (kind in PROBABLE) == ("threshold_for" in names)
    for kind in REGRESSORS:
        assert not kind().get_params().keys() & {"threshold", "costs"}


@pytest.mark.parametrize("kind", PROBABLE)
def test_a_threshold_is_on_the_second_class(kind):
    X, y = blobs(200, classes=2)
    model = probable(kind, threshold=0.2).fit(X, np.array(["10", "9"])[y])
    assert_decides(model, X, model.predict_proba(X)[:, 1] >= 0.2)
    assert lamella.load("m").threshold == 0.2


@pytest.mark.parametrize("kind", PROBABLE)
def test_costs_choose_the_cheapest_class(kind):
    X, y = blobs(200)
    model = probable(kind, costs=COSTS).fit(X, y)
    assert_decides(model, X, (model.predict_proba(X) @ COSTS).argmin(axis=1))
    assert lamella.load("m").costs == {(0, 2): 7, (1, 0): 9, (1, 1): -1, (1, 2): 2, (2, 1): 20}


@pytest.mark.parametrize(
    "labels",
    [["<=50K", "a,b\\"], ["1", "1:2"], ["A", "a"], ["", " x"], [False, True], [2, 10], [1.0, 2.0]],
)
def test_a_rule_names_any_labels(labels):
    X, places = blobs(200, classes=2)
    (a, b), y = labels, np.array(labels)[places]
    named = lamella.LogisticRegression(threshold={a: 0.1}).fit(X, y)
    assert_decides(named, X, named.predict_proba(X)[:, 0] < 0.1)
    assert lamella.load("m").threshold == {a: 0.1}
    for costs in ({(b, a): 9}, [[0, 1], [9, 0]], pd.DataFrame([[0, 9], [1, 0]], [b, a], [b, a])):
        model = lamella.LogisticRegression(costs=costs).fit(X, y)
        assert_decides(model, X, model.predict_proba(X)[:, 1] > 0.1)
        assert_array_equal(clone(lamella.load("m")).fit(X, y).predict(X), model.predict(X))


def test_a_threshold_applies_to_each_label_of_several():
    X, y = blobs(200)
    model = quick(lamella.MLPClassifier, threshold=0.2).fit(X, np.eye(3, dtype=int)[y])
    assert_array_equal(model.predict(X), model.predict_proba(X) >= 0.2)
    model.save("m")
    assert lamella.load("m").threshold == 0.2


@pytest.mark.parametrize("rule", [{"threshold": 0.1}, {"costs": {(1, 0): 9}}])
def test_the_rule_holds_however_a_model_is_made(rule):
    X, y = blobs(600, classes=2)
    online = lamella.OnlineLogisticRegression(**rule)
    for rows in np.split(np.arange(600), 4):
        online.partial_fit(X[rows], y[rows], classes=[0, 1])
    plain = lamella.LogisticRegression(**rule)
    for model in (
        online,
        lamella.join([clone(plain).fit(X[:300], y[:300]), clone(plain).fit(X[300:], y[300:])]),
        lamella.TunedClassifier(lamella.SVC(), {"C": [1, 2]}, **rule).fit(X, y),
        lamella.TunedClassifier(time_limit=2, **rule).fit(X, y),
    ):
        assert_decides(model, X, model.predict_proba(X)[:, 1] >= 0.1)
        assert rule.items() <= lamella.load("m").get_params().items()
    folds = lamella.cross_validate(plain, X, y)
    assert_array_equal(folds.predictions, folds.ratings[:, 1] >= 0.1)


@pytest.mark.parametrize("asked", [{"threshold_for": "f1"}, {"metric": "log_loss"}])
def test_a_search_gives_an_svm_the_probabilities_that_it_needs(asked):
    X, y = blobs(200, classes=2)
    tuned = lamella.TunedClassifier(lamella.SVC(), {"C": [1, 2]}, **asked).fit(X, y)
    assert tuned.predict_proba(X).sum(axis=1) == pytest.approx(1)


def test_a_forecaster_of_classes_takes_costs():
    rows = pd.DataFrame({"t": range(300), "up": np.random.default_rng(0).choice(["n", "y"], 300)})
    classifier = lamella.LogisticRegression(costs={("y", "n"): 50})
    model = lamella.Forecaster(classifier, time="t", target="up", lags=1).fit(rows)
    assert set(model.predict(rows)) == {"y"}


def test_winnows_threshold_is_on_its_sum():
    X, y = blobs(classes=2)
    model = lamella.Winnow(threshold=7).fit(X, y)
    assert (model.decision_function(X) != lamella.Winnow().fit(X, y).decision_function(X)).any()
    model.save("m")
    assert lamella.load("m").threshold == 7
    grid = lamella.TunedClassifier(lamella.Winnow(), {"threshold": [5, 7]}).fit(X, y)
    assert grid.best_estimator_.threshold == grid.best_params_["threshold"]
    assert lamella.TunedClassifier(model, time_limit=1).fit(X, y).best_estimator_.threshold == 7
    with pytest.raises(ValueError, match="another meaning in Winnow"):
        lamella.TunedClassifier(lamella.Winnow(), threshold=0.5).fit(X, y)


@pytest.mark.parametrize(
    ("model", "classes", "reason"),
    [
        (lamella.LogisticRegression(threshold=0.2), 3, "for more, use costs"),
        (lamella.LogisticRegression(threshold=1.5), 2, "at most 1, not .1.5"),
        (lamella.LogisticRegression(threshold={0: 0.2, 1: 0.8}), 2, "one class"),
        (lamella.LogisticRegression(threshold={"spam": 0.2}), 2, "threshold names .spam"),
        (lamella.LogisticRegression(threshold=0.2, threshold_for="f1"), 2, "threshold_for"),
        (lamella.LogisticRegression(costs={(0, 5): 2}), 2, "costs names .5"),
        (lamella.LogisticRegression(costs={0: 2}), 2, "a pair"),
        (lamella.LogisticRegression(costs=COSTS), 2, "a row and a column for each"),
        (lamella.LogisticRegression(costs=COSTS * np.nan), 3, "costs .*nan"),
        (lamella.SVC(threshold=0.2), 2, "probability=True"),
        (lamella.TunedClassifier(lamella.SVC(costs=COSTS)), 3, "give costs to TunedClassifier"),
    ],
)
def test_an_impossible_rule_is_refused(model, classes, reason):
    with pytest.raises(ValueError, match=reason):
        model.fit(*blobs(classes=classes))
