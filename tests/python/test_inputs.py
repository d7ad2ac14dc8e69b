"""Whatever holds the rows, the model is the same; and bad rows get a clear error."""

import datetime
import decimal
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import ESTIMATORS, WITHOUT_TARGET, answers, blobs, customers, quick, target_for
from numpy.testing import assert_allclose
from scipy import sparse

import lamella


def whole_numbers():
    X, y = blobs()
    return np.round(10 * X + 50), y


def misaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


def read_only(X):
    return np.broadcast_to(X, X.shape)


@pytest.mark.parametrize(
    "form",
    [
        *(
            lambda X, kind=kind: X.astype(kind)
            for kind in ["f2", "f4", ">f8", "g", "u1", "i8", "O"]
        ),
        lambda X: X.astype(str),
        lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        *(np.asfortranarray, np.ma.masked_array, np.ndarray.tolist, pd.DataFrame),
        *(misaligned, read_only),
    ],
)
def test_arrays_of_any_type_and_layout_agree(form):
    X, y = whole_numbers()
    expected = lamella.SVC().fit(X, y).decision_function(X)
    assert (lamella.SVC().fit(form(X), y).decision_function(form(X)) == expected).all()


@pytest.mark.parametrize(
    "form",
    [
        lambda X: np.where(np.isnan(X), None, X),
        lambda X: np.ma.masked_array(np.nan_to_num(X), np.isnan(X)),
        lambda X: pd.DataFrame(X).astype("Int64"),
        lambda X: pd.DataFrame(X).astype("Int64").astype(object),
    ],
)
def test_gaps_of_any_form_agree(form):
    X, y = whole_numbers()
    X[::7, 1] = np.nan
    expected = lamella.SVC().fit(X, y).decision_function(X)
    assert (lamella.SVC().fit(form(X), y).decision_function(form(X)) == expected).all()


@pytest.mark.parametrize(
    "form", [np.ascontiguousarray, np.asfortranarray, np.float32, pd.DataFrame]
)
def test_floats_are_not_copied(form):
    X, y = blobs(2000, 200)
    X = form(X)
    tracemalloc.start()
    lamella.LogisticRegression().fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 200 * 4 / 2


def with_long_indices(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype("i8"), matrix.indptr.astype("i8")
    return matrix


def in_halves_and_backwards(X):
    values = np.tile(X[:, ::-1] / 2, 2).ravel()
    indices = np.tile(np.arange(X.shape[1])[::-1], 2 * len(X))
    return sparse.csr_array((values, indices, 2 * X.shape[1] * np.arange(len(X) + 1)))


@pytest.mark.parametrize(
    "form",
    [
        *(sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix),
        *(with_long_indices, in_halves_and_backwards),
        lambda X: sparse.csr_array(X.astype("i2")),
    ],
)
def test_sparse_matrices_of_any_form_agree_with_the_dense_one(form):
    X, y = whole_numbers()
    X[X < 50] = 0
    dense = lamella.SVC(scale=False).fit(X, y)
    fitted = lamella.SVC(scale=False).fit(form(X), y)
    for estimator, rows in [(fitted, form(X)), (fitted, X), (dense, form(X))]:
        assert_allclose(estimator.decision_function(rows), dense.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_index_of_three_billion_needs_no_room(kind):
    y = np.arange(60) % 2
    X = sparse.csr_array((np.ones(60), y * 3_000_000_000, np.arange(61)), shape=(60, 2**32 - 1))
    y = target_for(kind, y)
    fitted = quick(kind, scale=False).fit(X, y)
    assert fitted.n_features_in_ == 2**32 - 1
    assert kind in WITHOUT_TARGET or fitted.score(X, y) > 0.9


FRAMES = [
    pl.from_pandas,
    pa.Table.from_pandas,
    pa.RecordBatch.from_pandas,
    lambda X: pa.concat_tables([pa.Table.from_pandas(X).slice(i, 50) for i in range(0, 200, 50)]),
    lambda X: X.convert_dtypes(),
    lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    lambda X: X.astype(object),
    lambda X: X.astype({"city": "category"}),
    lambda X: pl.from_pandas(X.astype({"city": "category"})),
    lambda X: pa.Table.from_pandas(X.astype({"city": "category"})),
    lambda X: X.assign(since=X["since"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    lambda X: pl.from_pandas(X).with_columns(pl.col("since").dt.date()),
    lambda X: X.assign(since=X["since"].dt.to_period("D")),
    lambda X: X.assign(age=X["age"].map(decimal.Decimal)),
    lambda X: X.to_records(index=False),
]


@pytest.mark.parametrize("form", FRAMES)
def test_tables_of_any_library_agree(form):
    X, y, _ = customers()
    expected = lamella.LogisticRegression().fit(X, y)
    fitted = lamella.LogisticRegression().fit(form(X), y)
    kinds = ["number", "number", "category", "category", "date", "number", "text"]
    assert fitted.column_kinds_ == dict(zip(X.columns, kinds, strict=True))
    assert_allclose(fitted.predict_proba(X), expected.predict_proba(X), atol=1e-5)
    assert (expected.predict_proba(form(X)) == expected.predict_proba(X)).all()


@pytest.mark.parametrize(
    "form", [pl.Series, pa.array, list, pd.Categorical, lambda y: y.astype("category")]
)
def test_targets_of_any_library_agree(form):
    X, y, _ = customers()
    fitted = lamella.LinearSVC().fit(X, form(y))
    assert fitted.predict(X).tolist() == lamella.LinearSVC().fit(X, y).predict(X).tolist()


@pytest.mark.parametrize("form", [lambda X: X, pl.from_pandas, pa.Table.from_pandas])
def test_times_and_durations_are_inputs(form):
    minutes = np.random.default_rng(0).integers(0, 1440, 200)
    X = pd.DataFrame(
        {
            "clock": [datetime.time(m // 60, m % 60) for m in minutes],
            "span": pd.to_timedelta(minutes, "min"),
            "stamp": pd.Timestamp("2024-01-01 00:00:00.123456789") + pd.to_timedelta(minutes, "h"),
        }
    )
    for name in X:
        assert lamella.LinearSVR().fit(form(X[[name]]), minutes).score(X, minutes) > 0.99


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_row_scores_the_same_alone_and_by_name(kind):
    X, y, _ = customers()
    fitted = quick(kind).fit(X, target_for(kind, y == "yes"))
    expected = answers(fitted, X)
    shuffled = X[X.columns[::-1]].rename(columns=str.upper).assign(note=[{}] * len(X))
    assert (answers(fitted, shuffled) == expected).all()
    for row in range(12):
        assert (answers(fitted, X[row : row + 1]) == expected[row]).all()

    array, y = blobs()
    fitted = quick(kind).fit(array, target_for(kind, y))
    assert (answers(fitted, array[5:6]) == answers(fitted, pd.DataFrame(array))[5]).all()


def test_codes_are_categories_if_their_type_or_a_parameter_says_so():
    codes = 2**60 + np.arange(90) % 3
    y = np.arange(90) % 3 == 1
    typed = lamella.LinearSVC().fit(pd.DataFrame({"a,b": pd.Categorical(codes)}), y)
    named = lamella.LinearSVC(categories=["a,b"]).fit(pd.DataFrame({"a,b": codes}), y)
    for fitted in [typed, named]:
        assert fitted.score(pd.DataFrame({"a,b": codes}), y) == 1
    array = (codes % 3)[:, np.newaxis]
    assert lamella.LinearSVC(categories=[0]).fit(array, y).score(array, y) == 1
    masked = lamella.LinearSVC(categories=[False, True]).fit(np.hstack([array, array]), y)
    assert masked.column_kinds_ == {"1": "number", "2": "category"}
    bins = pd.DataFrame({"bin": pd.cut(codes % 3, 3)})
    assert lamella.LinearSVC().fit(bins, y).score(bins, y) == 1


def test_an_id_is_set_aside_in_a_table_but_not_in_an_array():
    X, y = blobs()
    X[:, 3] = np.arange(120)
    assert lamella.SVC().fit(X, y).column_kinds_["4"] == "number"
    with pytest.warns(lamella.DataWarning, match="set aside 'd' as id-like; numbers,"):
        lamella.SVC().fit(pd.DataFrame(X, columns=list("abcd")), y)


def test_surprises_are_warned_of():
    X, y, _ = customers()
    fitted = lamella.LogisticRegression().fit(X, y)
    with pytest.warns(lamella.DataWarning, match="the first is '--Lima'"):
        fitted.predict(X.assign(city="--Lima"))
    with pytest.warns(UserWarning, match="fitted with feature names"):
        assert (fitted.predict(X.to_numpy()) == fitted.predict(X)).all()
    array = lamella.SVC().fit(*blobs())
    with pytest.warns(lamella.DataWarning, match="no finite number, taken as missing values"):
        assert array.predict(np.array([[np.inf, 0, 5, 0]])) == 2


def test_an_ambiguous_cell_names_the_parameter_that_settles_it():
    X = pd.DataFrame({"day": ["01/02/2024", "03/04/2024"] * 20})
    with pytest.raises(ValueError, match="with date_order='dmy'"):
        lamella.SVC().fit(X, [0, 1] * 20)
    assert lamella.SVC(date_order="dmy").fit(X, [0, 1] * 20).column_kinds_ == {"day": "date"}


def with_indices(*indices, starts=(0, 1, 2)):
    matrix = sparse.csr_array(np.eye(2))
    matrix.indices, matrix.indptr = np.array(indices, "i4"), np.array(starts, "i4")
    return matrix


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        (None, [0, 1], "2D array|NaN"),
        ("data.csv", [0, 1], "2D array"),
        (np.zeros((2, 2, 2)), [0, 1], "dim 3"),
        ([[1, 2], [3]], [0, 1], "inhomogeneous"),
        (np.ones((2, 2)), [0, 1], "no column to learn from"),
        (np.eye(2), [0, 1, 1], "inconsistent numbers"),
        (np.eye(2), [0, None], "y contains NaN"),
        (np.eye(2), np.ma.masked_array([0, 1], [0, 1]), "y contains NaN"),
        (np.eye(2), np.array([0, "a"], object), "not supported between"),
        (np.eye(2), [0.5, 1], "continuous"),
        (np.eye(2), [1, 1], "only one class"),
        (pd.DataFrame(), [], "0 sample"),
        (pd.DataFrame(np.eye(2), columns=["a", "a"]), [0, 1], "several columns named 'a'"),
        (pd.DataFrame({"a": [[1], [2]]}), [0, 1], "must be a string, a number or a date"),
        (pd.DataFrame({"a": ["x\0", "y"]}), [0, 1], "not UTF-8 text"),
        (pd.DataFrame({"a": ["\ud800", "y"]}, dtype=object), [0, 1], "surrogate"),
        (pd.DataFrame({"a": [1j, 2j]}), [0, 1], "Complex"),
        (pl.DataFrame({"a": [[1], [2]]}), [0, 1], "single values"),
        (pa.table({"a": [{"b": 1}, {"b": 2}]}), [0, 1], "single values"),
        (sparse.csr_array([[np.nan, 0], [0, 1]]), [0, 1], "cannot hold NaN"),
        (sparse.csr_array((2, 2**40)), [0, 1], "may have 4294967295 columns"),
        (with_indices(0, 7), [0, 1], "indices"),
        (with_indices(-1, 1), [0, 1], "indices"),
        (with_indices(0, 1, starts=(0, 10**9, 2)), [0, 1], "indptr|index pointer"),
    ],
)
def test_bad_data_is_named(X, y, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        lamella.SVC().fit(X, y)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (lamella.SVC(C=-1), "^C "),
        (lamella.SVC(kernel="cubic"), "^kernel .*poly"),
        (lamella.SVC(kernel=None), "^kernel "),
        (lamella.SVC(gamma="big"), "^gamma "),
        (lamella.SVC(n_jobs=0), "^n_jobs "),
        (lamella.SVC(n_jobs="all"), "^n_jobs "),
        (lamella.SVC(random_state=-1), "^random_state "),
        (lamella.SVC(class_weight={7: 2}), "class_weight names '7'"),
        (lamella.SVC(ignore=[9]), "ignore has 9"),
        (lamella.SVC(ignore=["z"]), "no column 'z', which ignore names"),
        (lamella.MLPClassifier((0, 5)), "^hidden_layer_sizes "),
        (lamella.MLPClassifier(solver="lbfgs"), "^solver "),
        (lamella.MLPClassifier(alpha="much"), "^alpha "),
        (lamella.MLPClassifier(validation_fraction="rows.csv"), "^validation_fraction "),
        (
            lamella.BackpropRegressor(solver="sgd", learning_rate_init=1e9),
            "lower learning_rate_init",
        ),
        (lamella.LogisticRegression(l1_ratio=0.5), "^l1_ratio "),
    ],
)
def test_a_bad_parameter_is_named(estimator, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.fit(*blobs())
    assert not estimator.__sklearn_is_fitted__()


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_a_bad_weight_is_named(weight):
    with pytest.raises(ValueError, match="row 2: the weight"):
        lamella.SVC().fit(np.eye(3), [0, 1, 1], sample_weight=[1, weight, 1])
