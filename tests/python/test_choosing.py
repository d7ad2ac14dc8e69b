"""Cross-validation, the search, selection, restarts and explanations."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, command
from sklearn.utils.estimator_checks import check_estimator

import lamella

PENGUINS = ROOT / "examples" / "penguins.csv"


def penguins(target="species"):
    rows = pd.read_csv(PENGUINS).dropna(subset=target)
    return rows.drop(columns=target), rows[target]


def haystack():
    X = np.random.default_rng(0).normal(size=(500, 30))
    return X, X[:, 3] - 2 * X[:, 17]


def test_cross_validation_is_that_of_the_command():
    X, y = penguins()
    result = lamella.cross_validate(lamella.LogisticRegression(), X, y, folds=4)
    words = ("cv", PENGUINS, "--target", "species", "--learner", "logistic", "--folds", 4)
    assert result.scores["log_loss"] == pytest.approx(
        json.loads(command(*words, "--json"))["log_loss"]
    )
    assert result.rows.tolist() == list(range(len(y)))
    assert (result.predictions == y).mean() == pytest.approx(result.scores["accuracy"])
    held_out = result.folds == 2
    by_hand = lamella.LogisticRegression().fit(X[~held_out], y[~held_out])
    assert result.ratings[held_out] == pytest.approx(by_hand.predict_proba(X[held_out]), abs=1e-6)
    assert "4 stratified folds" in repr(result)


def test_a_list_is_compared_forward_in_time():
    X, y = haystack()
    days = pd.Series(pd.date_range("2020-01-01", periods=len(y))[::-1])
    result = lamella.cross_validate(
        [lamella.SVR(), lamella.LinearSVR()], X, y, folds=4, order_by=days
    )
    assert result.rows.tolist() == list(range(400))
    assert result.folds.tolist() == np.repeat([3, 2, 1, 0], 100).tolist()
    assert result.scores["learner"] == "linear-svm"
    assert result.scores["comparisons"][0]["clear"]
    assert result.predictions[1] == pytest.approx(y[:400], abs=0.2)


def test_a_grid_has_the_estimators_own_names():
    X, y = penguins()
    search = lamella.TunedClassifier(lamella.SVC(), {"C": [1e-4, 3], "gamma": ["scale", 99]}).fit(
        X, y
    )
    assert search.best_params_ == {"C": 3, "gamma": "scale"}
    assert search.validation_score_ > 0.9
    assert len(search.trials_) == 4
    assert not hasattr(search, "predict_proba")
    direct = lamella.SVC(C=3).fit(X, y)
    assert search.decision_function(X) == pytest.approx(direct.decision_function(X))
    with pytest.raises(ValueError, match="give scale to TunedClassifier"):
        lamella.TunedClassifier(lamella.SVC(scale=False)).fit(X, y)


def test_a_grid_may_change_the_kernel_that_other_parameters_depend_on():
    X, _ = haystack()
    X, y = X[:200, :2], X[:200, 0] * X[:200, 1] > 0
    grid = [{"kernel": ["linear"]}, {"kernel": ["poly"], "degree": [1, 2]}]
    search = lamella.TunedClassifier(lamella.SVC(coef0=0.25), grid).fit(X, y)
    assert search.best_params_ == {"kernel": "poly", "degree": 2}
    assert (search.best_estimator_.degree, search.best_estimator_.coef0) == (2, 0.25)


def test_a_search_leaves_given_parameters_alone():
    X, y = haystack()
    search = lamella.TunedRegressor(lamella.SVR(gamma=0.01), time_limit=1).fit(X[:80], y[:80])
    assert not any("gamma" in trial["options"] for trial in search.trials_)
    assert search.best_estimator_.gamma == 0.01


def test_a_mixture_loads_saves_and_pickles():
    mixture = lamella.load(ROOT / "tests" / "models" / "mixture.lamella")
    X = pd.read_csv(ROOT / "tests" / "models" / "rows.csv", keep_default_na=False)
    assert isinstance(mixture, lamella.TunedClassifier)
    assert {type(member) for member in mixture.members_} == {
        lamella.SVC,
        lamella.LogisticRegression,
    }
    each = [member.predict_proba(X) for member in mixture.members_]
    assert np.average(each, 0, mixture.shares_) == pytest.approx(mixture.predict_proba(X), abs=1e-6)
    mixture.save("again.lamella")
    for copy in (lamella.load("again.lamella"), pickle.loads(pickle.dumps(mixture))):
        assert (copy.predict(X) == mixture.predict(X)).all()


@pytest.mark.filterwarnings("ignore")
def test_a_search_passes_the_checks_of_scikit_learn():
    search = lamella.TunedRegressor(lamella.LinearSVR(), {"C": [0.1, 1]})
    failed = [
        r["check_name"] for r in check_estimator(search, on_fail=None) if r["status"] == "failed"
    ]
    assert [name for name in failed if "sample_weight_equivalence" not in name] == []


def test_selection_shows_in_the_weights_and_spares_columns():
    X, y = haystack()
    model = lamella.LinearSVR(select="filter").fit(X, y)
    assert np.flatnonzero(model.coef_).tolist() == [3, 17]
    frame = pd.DataFrame(X).add_prefix("x")
    model = lamella.SVR(select="filter").fit(frame, y)
    assert (model.predict(frame[["x17", "x3"]]) == model.predict(frame)).all()


@pytest.mark.parametrize("kind", [lamella.BackpropClassifier, lamella.Perceptron])
def test_restarts_can_be_mixed(kind):
    X, y = penguins()
    model = kind(restarts=3, restarts_keep="mix").fit(X, y)
    assert model.shares_ == pytest.approx([1 / 3] * 3)
    assert model.score(X, y) > 0.95
    model.save("m.lamella")
    assert lamella.load("m.lamella").restarts == 3


def test_a_leak_is_a_warning():
    X, y = penguins()
    with pytest.warns(lamella.DataWarning, match="'code' alone gives 'species' away"):
        lamella.LinearSVC().fit(X.assign(code=y.str[0]), y)


def test_reasons_importance_and_the_report_agree_with_the_command():
    X, y = penguins("body_mass_g")
    model = lamella.LinearSVR().fit(X, y)
    model.save("m.lamella")
    command("predict", "m.lamella", PENGUINS, "--explain", "-o", "why.csv")
    why = pd.read_csv("why.csv").loc[X.index]
    reasons = model.explain(X, 2)
    assert reasons.columns[:, 1].tolist() == why["reason_2"].tolist()
    assert reasons.effects[:, 0] == pytest.approx(why["effect_1"], rel=1e-5)

    expected = json.loads(command("evaluate", "m.lamella", PENGUINS, "--importance", "--json"))
    importance = model.importance(X, y)
    assert importance.columns == [column["name"] for column in expected["importance"]["columns"]]

    verdict = model.report(X, y, "r.html", surface=[-1, "bill_depth_mm"], sample_weight=2)
    assert verdict.split() == command("report", "m.lamella", PENGUINS, "-o", "other.html").split()
    assert "Over year and bill_depth_mm" in Path("r.html").read_text()
