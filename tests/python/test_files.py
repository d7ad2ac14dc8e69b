"""One model file for Python and the command line."""

import gzip
import io
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import (
    ESTIMATORS,
    REGRESSORS,
    ROOT,
    WITHOUT_TARGET,
    answers,
    blobs,
    command,
    customers,
    quick,
)
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import lamella

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CELLS = ["elman", "jordan", "gamma", "gru"]
# The command-line options for each estimator whose learner's name is not enough.
OPTIONS = {
    "Recurrent": "gru",
    "MLP": "mlp --preset fast --members 4",
    "NuSV": "svm --nu 0.5",
    "OneClassSVM": "svm --one-class",
    "Autoencoder": "mlp --preset fast --autoencode",
    "OnlineLogisticRegression": "logistic --stream",
    "Poisson": "linear-svm --loss poisson",
    "Gamma": "linear-svm --loss gamma",
    "Tweedie": "linear-svm --loss tweedie",
}


def predicted(model, data):
    return pd.read_csv(io.StringIO(command("predict", model, data)))


def assert_same(written, estimator, X):
    if isinstance(estimator, WITHOUT_TARGET):
        assert_allclose(written["score_inlier"], estimator.decision_function(X), atol=1e-5)
    elif type(estimator) in REGRESSORS:
        assert_allclose(written["prediction"], estimator.predict(X), rtol=1e-6)
    else:
        assert written["prediction"].tolist() == estimator.predict(X).tolist()
    if hasattr(estimator, "predict_proba"):
        assert_allclose(written.filter(regex="^p_"), estimator.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_frame_and_its_csv_give_the_same_model_both_ways(kind):
    X, labels, value = customers()
    y = value if kind in REGRESSORS else labels
    X.assign(y=y).to_csv("rows.csv", index=False)
    listed = (words for start, words in OPTIONS.items() if kind.__name__.startswith(start))
    options = next(listed, kind._declaration.learner)
    role = "--ignore" if kind in WITHOUT_TARGET else "--target"
    command("train", "rows.csv", role, "y", "--learner", *options.split(), "-o", "theirs.lamella")
    ours = quick(kind).fit(X, y)
    ours.save("ours.lamella")
    theirs = lamella.load("theirs.lamella")

    assert type(theirs) is kind
    assert (answers(theirs, X) == answers(ours, X)).all()
    assert_same(predicted("ours.lamella", "rows.csv"), ours, X)
    assert (answers(clone(lamella.load("ours.lamella")).fit(X, y), X) == answers(ours, X)).all()
    command("evaluate", "ours.lamella", "rows.csv")


def test_a_loaded_model_has_its_parameters_and_attributes():
    X, y = blobs()
    given = {"C": 3.0, "scale": False, "class_weight": {1: 2.0}, "fit_intercept": False}
    given["ignore"] = ["2"]
    fitted = lamella.LinearSVC(loss="hinge", random_state=4, **given).fit(X, y)
    fitted.save("m.lamella")
    loaded = lamella.load(Path("m.lamella"))
    assert loaded.get_params() == fitted.get_params()
    assert (loaded.coef_ == fitted.coef_).all()


@pytest.mark.parametrize("header", [False, True])
def test_a_model_of_an_array_reads_a_file_by_position(header):
    X, y = blobs()
    fitted = lamella.LogisticRegression().fit(X, y, sample_weight=1 + y)
    fitted.save("m.lamella")
    pd.DataFrame(X, columns=list("abcd")).to_csv("x.csv", header=header, index=False)
    assert_same(predicted("m.lamella", "x.csv"), fitted, X)


def test_a_model_of_a_file_without_a_header_takes_an_array():
    X, y = blobs()
    np.savetxt("rows.csv", np.column_stack([y, X]), delimiter=",")
    command("train", "rows.csv", "--target", 1, "--learner", "logistic", "-o", "m.lamella")
    assert_same(predicted("m.lamella", "rows.csv"), lamella.load("m.lamella"), X)


@pytest.mark.parametrize("zero_based", [False, True])
def test_a_model_of_a_libsvm_file_takes_its_matrix(zero_based):
    dump_svmlight_file(*blobs(), "rows.svm", zero_based=zero_based)
    command("train", "rows.svm", "--learner", "logistic", "-o", "m.lamella")
    X = load_svmlight_file("rows.svm")[0]
    loaded = lamella.load("m.lamella")
    assert_same(predicted("m.lamella", "rows.svm"), loaded, X)
    assert loaded.coef_.shape == (3, 4)
    assert len(loaded.predict(X[:, :3])) == 120


def test_a_model_of_a_matrix_takes_its_libsvm_file_only_from_index_1():
    X, y = blobs()
    fitted = lamella.LogisticRegression().fit(sparse.csr_array(X), y)
    fitted.save("m.lamella")
    dump_svmlight_file(X, y, "rows.svm", zero_based=False)
    assert_same(predicted("m.lamella", "rows.svm"), fitted, X)
    command("evaluate", "m.lamella", "rows.svm")
    dump_svmlight_file(X, y, "rows.svm", zero_based=True)
    with pytest.raises(AssertionError, match="has the index 0"):
        predicted("m.lamella", "rows.svm")


def test_a_model_of_images_takes_their_pixels():
    X, y = blobs()
    pixels = np.uint8(20 * X + 100)
    Path("x.gz").write_bytes(gzip.compress(struct.pack(">4i", 0x803, 120, 2, 2) + pixels.tobytes()))
    Path("y").write_bytes(struct.pack(">2i", 0x801, 120) + np.uint8(y).tobytes())
    command("train", "x.gz", "--labels", "y", "--learner", "lms", "-o", "m.lamella")
    loaded = lamella.load("m.lamella")
    assert_same(predicted("m.lamella", "x.gz"), loaded, pixels)
    assert loaded.partial_fit(pixels, y).score(pixels, y) > 0.8


@pytest.mark.parametrize("path", sorted((ROOT / "tests" / "models").glob("*.lamella")), ids=str)
def test_the_saved_models_open(path):
    rows, sales = (pd.read_csv(path.with_name(name)) for name in ("rows.csv", "sales.csv"))
    written = pd.read_csv(path.with_suffix(".csv")).filter(like="prediction")
    estimator = lamella.load(path)
    if path.stem == "series":
        values = estimator.forecast(sales, 3)["prediction"]
    else:
        values = estimator.predict(sales if path.stem in CELLS else rows)
    ours = pd.DataFrame(values, columns=written.columns)
    pd.testing.assert_frame_equal(ours, written, check_dtype=False, rtol=1e-4)


def test_faults_of_files_are_the_usual_errors():
    fitted = lamella.SVC().fit(*blobs())
    with pytest.raises(FileNotFoundError):
        lamella.load("absent.lamella")
    with pytest.raises(FileNotFoundError):
        fitted.save("absent/m.lamella")
    with pytest.raises(OSError, match="directory"):
        fitted.save(".")
    fitted.save("m.lamella")
    Path("m.lamella").write_bytes(Path("m.lamella").read_bytes()[:-1])
    with pytest.raises(ValueError, match="damaged or cut short"):
        lamella.load("m.lamella")


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_joined_model_is_the_mean_of_its_members_here_and_on_the_command_line(kind):
    X, labels, value = customers(300)
    y = value if kind in REGRESSORS else labels
    members = [quick(kind).fit(X[part], y[part]) for part in (slice(100), slice(100, 300))]
    joined = lamella.join(members)
    shares = [member._model.info.training_rows for member in members]
    mean = np.average([answers(member, X) for member in members], axis=0, weights=shares)
    assert_allclose(answers(joined, X), mean, atol=1e-5)
    joined.save("m.lamella")
    X.to_csv("rows.csv", index=False)
    assert_same(predicted("m.lamella", "rows.csv"), joined, X)
    assert (answers(lamella.load("m.lamella").members_[1], X) == answers(members[1], X)).all()


def test_members_may_differ_in_all_but_their_columns_and_classes():
    X, y = blobs(classes=4)
    X = pd.DataFrame(X, columns=list("abcd")).assign(k=["u", "v"] * 60)
    first = lamella.SVC().fit(X.assign(k="u")[:40], pd.Series(y[:40], name="y"))
    joined = lamella.join([first, lamella.SVC().fit(X[X.columns[::-1]], y, sample_weight=1 + y)])
    assert (joined.decision_function(X).argmax(axis=1) == joined.predict(X)).all()
    with pytest.warns(lamella.DataWarning, match="the first is 'new'"):
        joined.predict(X.assign(k="new"))
    alone = lamella.OneClassSVM().fit(X)
    assert_allclose(lamella.join([alone, alone]).score_samples(X), alone.score_samples(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_regressors_for_different_unnamed_targets_are_not_joined():
    X, _ = blobs()
    first = lamella.LinearSVR().fit(X, X[:, 0])
    for rows, y in [(X, X[:, 1] + X[:, 2]), (X[:60], 1000 + X[:60, 0])]:
        with pytest.raises(ValueError, match="same target"):
            lamella.join([first, lamella.LinearSVR().fit(rows, y)])
    named = [lamella.LMSRegressor().fit(X[i:], pd.DataFrame({f"y{i}": X[i:, 0]})) for i in (0, 1)]
    with pytest.raises(ValueError, match="'y0' and 'y1'"):
        lamella.join(named)
    assert len(lamella.join([first, lamella.LinearSVR(C=9).fit(X, X[:, 0])]).members_) == 2


def test_only_like_models_are_joined():
    X, y = blobs()
    with pytest.raises(ValueError, match="same targets and classes"):
        lamella.join([lamella.SVC().fit(X, y), lamella.SVC().fit(X, y + 1)])
    with pytest.raises(ValueError, match="of one kind"):
        lamella.join([lamella.SVC().fit(X, y), lamella.LinearSVC().fit(X, y)])
