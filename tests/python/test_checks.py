"""scikit-learn's own checks, and its tools that take an estimator."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from conftest import CLASSIFIERS, ESTIMATORS, ROOT, answers, blobs, customers, quick, target_for
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils._test_common.instance_generator import PER_ESTIMATOR_XFAIL_CHECKS
from sklearn.utils.estimator_checks import check_estimator

import lamella

WEIGHTS = {f"check_sample_weight_equivalence_on_{kind}_data" for kind in ["dense", "sparse"]}

# For each: the matching estimator of scikit-learn, and the checks that both fail. The reasons are
# in docs/scikit-learn.md.
EXPECTED = {
    "SVC": ("SVC", WEIGHTS),
    "NuSVC": ("NuSVC", WEIGHTS | {"check_class_weight_classifiers"}),
    "SVR": ("SVR", WEIGHTS),
    "NuSVR": ("NuSVR", WEIGHTS),
    "OneClassSVM": ("OneClassSVM", WEIGHTS),
    "Perceptron": ("Perceptron", WEIGHTS),
    "Winnow": ("Perceptron", WEIGHTS),
    "LMSClassifier": ("SGDClassifier", WEIGHTS),
    "OnlineLogisticRegression": ("SGDClassifier", WEIGHTS),
    "LMSRegressor": ("SGDRegressor", WEIGHTS),
    "RecurrentClassifier": ("SGDClassifier", WEIGHTS),
    "RecurrentRegressor": ("SGDRegressor", WEIGHTS),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_it_passes_the_checks(kind):
    results = check_estimator(kind(), on_fail=None)
    assert len(results) > 40
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    expected = EXPECTED.get(kind.__name__, ("", set()))[1]
    assert {name: why for name, why in failed.items() if name not in expected} == {}


def test_scikit_learn_has_each_expected_failure_too():
    theirs = {kind.__name__: checks for kind, checks in PER_ESTIMATOR_XFAIL_CHECKS.items()}
    for peer, checks in EXPECTED.values():
        assert checks <= theirs[peer].keys()


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_the_tools_take_a_classifier_with_a_raw_table(kind):
    X, y, _ = customers()
    X = X.drop(columns="review")
    search = GridSearchCV(quick(kind), {"random_state": [0, 1]}, cv=2, scoring="roc_auc").fit(X, y)
    assert search.best_score_ > 0.75

    calibrated = CalibratedClassifierCV(quick(kind), cv=2).fit(X, y)
    assert calibrated.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert calibrated.score(X, y) > 0.75

    importances = permutation_importance(search, X, y, n_repeats=2, random_state=0)
    assert X.columns[importances.importances_mean.argmax()] == "age"


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_it_survives_a_pipeline_and_a_pickle(kind):
    X, y = blobs()
    y = target_for(kind, y)
    pipeline = make_pipeline(StandardScaler(), quick(kind)).fit(X, y)
    alone = quick(kind).fit(StandardScaler().fit_transform(X), y)
    again = pickle.loads(pickle.dumps(pipeline))
    assert (answers(again, X) == answers(alone, StandardScaler().fit_transform(X))).all()
    if is_classifier(alone):
        assert again.classes_.tolist() == [0, 1, 2]


def test_a_grid_may_cross_kernels_with_parameters_that_they_lack():
    grid = {"kernel": ["linear", "rbf", "poly"], "gamma": ["scale", "auto", 0.1], "degree": [2]}
    search = GridSearchCV(lamella.SVC(), grid, error_score="raise", n_jobs=2).fit(*blobs())
    assert search.best_score_ > 0.8


def test_cross_validation_cuts_a_precomputed_kernel_both_ways():
    X, y = blobs()
    given = cross_val_score(lamella.SVC(kernel="precomputed"), X @ X.T, y)
    assert (given == cross_val_score(lamella.SVC(kernel="linear", scale=False), X, y)).all()


def test_weights_select_features():
    X, y = blobs(columns=8)
    chosen = RFE(lamella.LogisticRegression(), n_features_to_select=3).fit(X, y).support_
    assert np.flatnonzero(chosen).tolist() == [0, 1, 2]


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_the_docstring_has_each_parameter_and_no_option(kind):
    for name in kind().get_params():
        assert f"\n{name} : " in kind.__doc__
    assert " --" not in kind.__doc__


def test_weights_select_features_by_a_threshold():
    chosen = SelectFromModel(lamella.LogisticRegression()).fit(*blobs(columns=8)).get_support()
    assert np.flatnonzero(chosen).tolist() == [0, 1, 2]


def test_a_splitters_groups_are_not_asked_for():
    with config_context(enable_metadata_routing=True):
        given = {"cv": GroupKFold(3), "params": {"groups": np.arange(120) % 7}}
        assert cross_val_score(lamella.SVC(), *blobs(), **given).mean() > 0.8


def test_a_subclass_keeps_its_parameters():
    class Mine(lamella.SVC):
        """Mine."""

    assert clone(Mine(C=3)).C == 3
    assert Mine.__doc__ == "Mine."


def test_the_stubs_are_current():
    generated = subprocess.check_output([sys.executable, ROOT / "tools" / "parameter_stubs.py"])
    assert (ROOT / "python/lamella/_declared.pyi").read_bytes() == generated, "run `make docs`"
