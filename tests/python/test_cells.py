"""The cells of a frame keep their meaning, in the model and in its exports."""

import unicodedata

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from exported import Onnx, predict_in_c

import lamella
import lamella.dask

pytestmark = pytest.mark.filterwarnings("ignore::lamella.DataWarning")

RANDOM = np.random.default_rng(0)
X1 = RANDOM.normal(size=300).round(3)
CLASSES = (X1 > 0).astype(int)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_codes_are_categories_and_units_are_numbers(frame):
    which = np.arange(300) % 30
    X = frame(
        {
            "zip": [f"{i * 997:05}" for i in which],
            "account": 2**60 + which,
            "mass": [f"{70 + x} kg" for x in X1],
        }
    )
    y = (which * 7 % 11) + X1
    fitted = lamella.LinearSVR().fit(X, y)
    assert fitted.column_kinds_ == {"zip": "category", "account": "category", "mass": "number"}
    assert fitted.score(X, y) > 0.98


def test_another_unit_is_not_read_as_the_trained_one():
    fitted = lamella.LinearSVR().fit(pd.DataFrame({"mass": [f"{x} kg" for x in X1]}), X1)
    with pytest.warns(lamella.DataWarning, match="'2 lb'"):
        answers = fitted.predict(pd.DataFrame({"mass": ["2 kg", "2 lb", None]}))
    assert answers[0] == pytest.approx(2, abs=0.1)
    assert answers[1] == answers[2]


UNREADABLE = [
    pd.DataFrame({"x": X1, "tags": [["a", "b"]] * 300}),
    pl.DataFrame({"x": X1, "tags": [["a", "b"]] * 300}),
    pa.table({"x": X1, "tags": pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((300, 2)))}),
    pa.table({"x": X1, "tags": pa.array([b"\xff" * 16] * 300, pa.uuid())}),
]


@pytest.mark.parametrize("X", UNREADABLE)
def test_an_ignored_column_is_never_converted(X):
    for scale in (True, False):
        assert lamella.SVC(ignore=["tags"], scale=scale).fit(X, CLASSES).score(X, CLASSES) > 0.95
    online = lamella.Perceptron(ignore=["tags"])
    for _ in range(2):
        online.partial_fit(X[:100], CLASSES[:100], classes=[0, 1])
    assert online.score(X, CLASSES) > 0.9
    with pytest.raises(TypeError, match="convert the column 'tags', or ignore it"):
        lamella.SVC().fit(X, CLASSES)


def test_a_column_that_is_ignored_by_position_is_never_converted():
    X = UNREADABLE[0].to_numpy()
    assert lamella.SVC(ignore=[1]).fit(X, CLASSES).score(X, CLASSES) > 0.95


def test_dask_sets_aside_a_sampled_id_that_the_target_follows():
    rows = pd.DataFrame({"id": np.arange(0, 1500), "x": np.tile(X1, 5)})
    rows = rows.assign(y=rows["id"] / 100).sample(frac=0.3, random_state=0).reset_index(drop=True)
    joined = lamella.dask.fit(lamella.LinearSVR(), dd.from_pandas(rows, npartitions=4), "y")
    assert joined.column_kinds_["id"] == "ignored"


def exported_answers(fitted, cells, folder):
    feeds = {"town": np.array(cells, dtype=object)[:, np.newaxis]}
    fitted.export(folder / "towns.onnx")
    fitted.export(folder / "towns.c")
    in_onnx = Onnx(str(folder / "towns.onnx")).predict(feeds)
    return in_onnx["prediction"], predict_in_c("towns.c", "gcc", feeds, in_onnx)["prediction"]


@pytest.mark.parametrize("merge", [True, False])
def test_an_export_matches_spellings_as_predict_does(merge, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    towns = ["Zürich", "são paulo", "ПЕРМЬ", "Gießen", "Saint-Étienne", "ΒΟΛΟΣ"]
    fitted = lamella.LinearSVR(merge_spellings=merge)
    fitted.fit(pd.DataFrame({"town": towns * 20}), np.arange(120) % 6 * 10.5)
    fitted.save("towns.lamella")
    fitted = lamella.load("towns.lamella")
    assert fitted.merge_spellings is merge

    cells = [case(town) for town in towns for case in (str, str.upper, str.lower, str.title)]
    cells += [unicodedata.normalize("NFD", cell) for cell in cells]
    expected = fitted.predict(pd.DataFrame({"town": cells}))
    assert (expected[0] == expected[1]) == merge
    for answers in exported_answers(fitted, cells, tmp_path):
        assert answers == pytest.approx(expected, abs=1e-3)
