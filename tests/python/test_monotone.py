"""Monotone constraints reach Python, the summaries, searches and exports."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import command
from exported import Onnx

import lamella

pytestmark = pytest.mark.filterwarnings("ignore")  # the fits are brief, and the rows far out

SMALL = {"members": 2, "hidden_layer_sizes": (16, 8), "max_iter": 20}


def wavy():
    X = pd.DataFrame(np.random.default_rng(0).uniform(-2, 2, (300, 3)), columns=["a", "b,=", "c"])
    return X, (X["a"] + 2 * np.cos(3 * X["a"]) - X["b,="] + X["c"] ** 2).rename("y")


def sweep(column):
    """Returns rows in which only this column changes, and rises."""
    values = np.r_[-1e6, np.linspace(-3, 3, 400), 1e6]
    return pd.DataFrame(dict.fromkeys(wavy()[0], 0.5) | {column: values})


def steps(predictions):
    return np.diff(np.ravel(predictions))


def test_each_way_to_give_the_constraints_trains_the_same_model():
    X, y = wavy()
    fitted = lamella.MLPRegressor(**SMALL, monotonic_cst={"a": 1, "b,=": -1}).fit(X, y)
    assert steps(fitted.predict(sweep("a"))).min() > -1e-6
    assert steps(fitted.predict(sweep("b,="))).max() < 1e-6
    for given in ([1, -1, 0], np.array([1, -1, 0]), {0: "up", -2: "down", "c": 0}):
        other = lamella.MLPRegressor(**SMALL, monotonic_cst=given).fit(X.to_numpy(), y)
        assert (other.predict(X.to_numpy()) == fitted.predict(X)).all()

    free = lamella.MLPRegressor(**SMALL, monotonic_cst=[0, 0, 0]).fit(X, y)
    assert (free.predict(X) == lamella.MLPRegressor(**SMALL).fit(X, y).predict(X)).all()
    assert steps(free.predict(sweep("a"))).min() < -1e-3


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([1, 0], "each of X's 3 columns"),
        ("a=up", "each of X's 3 columns"),
        ({"a": 2}, "not 2"),
        ({5: 1}, "has 5"),
        ({"d": 1}, "which monotonic_cst names"),
    ],
)
def test_wrong_constraints_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        lamella.MLPRegressor(**SMALL, monotonic_cst=given).fit(*wavy())


def test_it_is_the_last_class_whose_probability_rises():
    X, y = wavy()
    fitted = lamella.MLPClassifier(**SMALL, monotonic_cst={"a": 1})
    rises = steps(fitted.fit(X, np.where(y > 1, 10, 9)).predict_proba(sweep("a"))[:, 1])
    assert rises.min() > -1e-6
    assert rises.sum() > 0.1


def test_a_model_shows_only_the_constraints_that_it_keeps():
    X, y = wavy()
    both = lamella.MLPRegressor(**SMALL, monotonic_cst={"a": 1, "b,=": -1}).fit(X, y)
    both.save("both.lamella")
    assert lamella.load("both.lamella").monotonic_cst == {"a": 1, "b,=": -1}
    assert "never falls as a rises" in command("inspect", "both.lamella")
    shown = json.loads(command("inspect", "both.lamella", "--json"))
    assert shown["monotone"] == {"a": "up", "b,=": "down"}

    free = lamella.MLPRegressor(**SMALL).fit(X, y)
    lamella.join([both, free]).save("joined.lamella")
    assert "monotone" not in json.loads(command("inspect", "joined.lamella", "--json"))


@pytest.mark.parametrize("options", [(), ("--quantize", "int8")])
@pytest.mark.parametrize(
    "head", [{}, {"distribution": "mixture"}, {"distribution": "quantiles"}, {"loss": "gamma"}]
)
def test_an_export_keeps_the_constraints(options, head):
    X, y = wavy()
    fitted = lamella.MLPRegressor(**SMALL, **head, monotonic_cst={"a": 1}).fit(X, y + 7)
    fitted.save("m.lamella")
    command("export", "m.lamella", "-o", "m.onnx", *options)
    (predictions,) = Onnx("m.onnx").predict(fitted.export_inputs(sweep("a"))).values()
    assert steps(predictions).min() > -1e-5
    assert steps(predictions).sum() > 1


@pytest.mark.parametrize(
    "kind",
    [
        *("LinearSVC", "LinearSVR", "LogisticRegression", "OnlineLogisticRegression"),
        *("LMSClassifier", "LMSRegressor", "PoissonRegressor"),
    ],
)
def test_a_linear_model_takes_the_same_parameter(kind):
    X, y = wavy()
    fitted = getattr(lamella, kind)(monotonic_cst={"b,=": 1}).fit(X, (y > 1).astype(int))
    a, b, _ = np.ravel(fitted.coef_)
    assert a > 0
    assert 0 <= b < a / 10


def test_a_continued_model_records_its_new_constraints():
    fitted = lamella.LMSRegressor(monotonic_cst={"a": 1}, warm_start=True).fit(*wavy())
    fitted.set_params(monotonic_cst={"a": -1}).fit(*wavy()).save("m.lamella")
    assert fitted.coef_[0] <= 0
    assert lamella.load("m.lamella").monotonic_cst == {"a": -1}


def test_a_search_keeps_the_constraints():
    search = lamella.TunedRegressor(monotonic_cst={"a": 1}, time_limit=2).fit(*wavy())
    assert steps(search.predict(sweep("a"))).min() > -1e-6


def test_feature_selection_may_drop_a_constrained_column():
    X, y = wavy()
    X.insert(0, "noise", np.random.default_rng(1).normal(size=len(X)))
    given = {"noise": 1, "a": 1}
    fitted = lamella.MLPRegressor(**SMALL, monotonic_cst=given, select="filter", select_count=3)
    assert fitted.fit(X, y).column_kinds_["noise"] != "number"
    assert steps(fitted.predict(sweep("a").assign(noise=0)[X.columns])).min() > -1e-6
