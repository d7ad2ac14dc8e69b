"""On a real cluster of two worker processes."""

import os
import signal
from pathlib import Path

import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from conftest import answers, blobs, command, customers, noisy, quick
from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV, cross_val_score

import lamella
import lamella.dask


@pytest.fixture(scope="module", autouse=True)
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        yield client


def table(rows=1200, seed=0):
    X, y = blobs(rows, seed=seed)
    return pd.DataFrame(2 * X, columns=list("abcd")).assign(y=np.array(["p", "q", "r"])[y])


def accuracy(estimator):
    new = table(seed=1)
    return estimator.score(new, new["y"])


def test_a_search_runs_on_the_workers():
    X, y, _ = customers()
    search = GridSearchCV(lamella.SVC(), {"C": [0.1, 10]}, cv=3, n_jobs=-1)
    with joblib.parallel_config(backend="dask"):
        spread = search.fit(X, y).cv_results_["mean_test_score"]
        places = cross_val_score(lamella.SVC(), X, y, scoring=lambda *_: os.getpid(), n_jobs=-1)
    assert os.getpid() not in places
    assert (spread == search.set_params(n_jobs=None).fit(X, y).cv_results_["mean_test_score"]).all()


@pytest.mark.parametrize("kind", [lamella.MLPClassifier, lamella.SVC, lamella.LinearSVR])
def test_it_fits_an_ordinary_model_and_predicts_by_partition(kind):
    X, labels, value = customers(900)
    y = value if kind is lamella.LinearSVR else labels
    frame = dd.from_pandas(X.assign(y=y, w=1 + X.index % 2), npartitions=3)
    joined = lamella.dask.fit(quick(kind), frame, "y", "w")
    assert type(joined) is kind
    assert len(joined.members_) == 3
    assert joined.score(X, y) > 0.9
    series = lamella.dask.fit(quick(kind), frame[list(X)], frame["y"], frame["w"])
    assert (answers(series, X) == answers(joined, X)).all()

    some = frame.map_partitions(lambda part: part.query("index < 100 or index >= 700"))
    predicted = lamella.dask.predict(joined, some).compute()
    assert predicted.tolist() == joined.predict(X.loc[predicted.index]).tolist()
    assert len(predicted) == 300  # and none of them in the second partition
    if kind is lamella.MLPClassifier:
        chances = lamella.dask.predict_proba(joined, frame).compute()
        assert (chances["p_yes"] == joined.predict_proba(X)[:, 1]).all()

    joined.save("m.lamella")
    X.assign(y=y).to_csv("rows.csv", index=False)
    assert "3 models joined" in command("inspect", "m.lamella")
    assert "900 rows" in command("evaluate", "m.lamella", "rows.csv")


@pytest.mark.parametrize("shuffle", [None, False])
@pytest.mark.parametrize("kind", [lamella.MLPClassifier, lamella.SVC])
def test_a_partition_may_lack_a_class(kind, shuffle):
    rows = table()
    rows = rows[(rows.index >= 500) | (rows["y"] != "p")]
    frame = dd.from_pandas(rows, npartitions=4)
    assert set(frame.partitions[0]["y"].compute()) == {"q", "r"}
    joined = lamella.dask.fit(quick(kind), frame, "y", shuffle=shuffle)
    assert [member.classes_.tolist() for member in joined.members_] == [["p", "q", "r"]] * 4
    assert accuracy(joined) > 0.83


def test_a_class_of_one_row_reaches_every_member():
    rows = table()
    rows.loc[700, "y"] = "rare"
    for shuffle in [False, True]:
        frame = dd.from_pandas(rows, npartitions=4)
        joined = lamella.dask.fit(lamella.LogisticRegression(), frame, "y", shuffle=shuffle)
        assert joined.classes_.tolist() == ["p", "q", "r", "rare"]


def test_sorted_rows_are_dealt_out_and_their_numbers_are_no_input():
    rows = table().sort_values("y", ignore_index=True).reset_index(names="row").drop(index=5)
    with pytest.warns(lamella.DataWarning, match="id-like"):
        joined = lamella.dask.fit(lamella.SVC(), dd.from_pandas(rows, npartitions=3), "y")
    assert accuracy(joined) > 0.83

    x = np.linspace(0, 10, 1200)
    frame = dd.from_pandas(pd.DataFrame({"x": x, "y": x**2}), npartitions=4)
    fits = [lamella.dask.fit(lamella.SVR(), frame, "y").predict(frame.compute()) for _ in range(2)]
    assert np.abs(fits[0] - x**2).mean() < 2
    assert (fits[0] == fits[1]).all()


def test_partitions_that_differ_only_in_a_feature_are_dealt_out_too():
    rows = table().assign(site=np.repeat(["x", "y", "z"], 400))
    rows["y"] = (rows["b"] > rows["b"].median()) ^ (rows["site"] == "y")
    frame = dd.from_pandas(rows, npartitions=3)
    assert lamella.dask.fit(lamella.SVC(), frame, "y").score(rows, rows["y"]) > 0.9
    ordered = rows[["a", "b"]].sort_values("a", ignore_index=True)
    joined = lamella.dask.fit(lamella.OneClassSVM(), dd.from_pandas(ordered, npartitions=6))
    assert np.mean(joined.predict(ordered) == -1) < 0.2


def test_like_partitions_stay_where_they_are():
    rows = table()
    joined = lamella.dask.fit(lamella.SVC(), dd.from_pandas(rows, npartitions=4), "y")
    first = lamella.SVC().fit(rows[list("abcd")][:300], rows["y"][:300])
    assert (answers(joined.members_[0], rows) == answers(first, rows)).all()


def test_a_quantity_may_be_constant_in_a_partition_and_names_may_be_numbers():
    rows = pd.DataFrame(blobs(1200)[0])
    rows[4] = 100.0 * (rows.index == 7)
    frame = dd.from_pandas(rows, npartitions=4)
    joined = lamella.dask.fit(lamella.LinearSVR(), frame, 4)
    lazy = lamella.dask.predict(joined, frame)
    joined.fit(rows.rename(columns=str), rows[0] + 1000)
    assert lazy.mean().compute() == pytest.approx(rows[4].mean(), abs=0.1)


def test_tiny_and_empty_partitions_join_their_neighbours():
    rows = table()
    cuts = [0, 0, 1, 600, 602, 1199, 1200]
    frame = dd.from_map(lambda a, b: rows[a:b], cuts[:-1], cuts[1:])
    joined = lamella.dask.fit(lamella.SVC(), frame, "y")
    assert joined._model.info.training_rows >= 1200
    assert len(joined.members_) == 2
    many = lamella.dask.fit(lamella.SVC(), dd.from_pandas(rows, npartitions=24), "y")
    assert len(many.members_) == 12


@pytest.mark.parametrize("shuffle", [False, True])
def test_it_survives_a_worker_that_is_killed_in_mid_fit(shuffle, client):
    mark = Path("killed").absolute()

    class Doomed(lamella.MLPClassifier):
        """The first to report progress dies there, within the library's call."""

        def _run(self, job):
            if not mark.exists():

                def die(*_):
                    try:
                        mark.touch(exist_ok=False)
                    except FileExistsError:
                        return
                    os.kill(os.getpid(), signal.SIGKILL)

                lamella._core.train(job.table, job.options(), 1, die)
            return super()._run(job)

    frame = dd.from_pandas(table(), npartitions=4)
    before = set(client.run(os.getpid).values())
    joined = lamella.dask.fit(quick(Doomed), frame, "y", shuffle=shuffle)
    client.wait_for_workers(2)
    assert len(set(client.run(os.getpid).values()) - before) == 1
    calm = lamella.dask.fit(quick(lamella.MLPClassifier), frame, "y", shuffle=shuffle)
    assert (joined.predict_proba(table()) == calm.predict_proba(table())).all()


def test_wrong_calls_are_named():
    frame = dd.from_pandas(table(), npartitions=2)
    with pytest.raises(ValueError, match="no column 'z'"):
        lamella.dask.fit(lamella.SVC(), frame, "z")
    with pytest.raises(ValueError, match="already has a column 'y'"):
        lamella.dask.fit(lamella.SVC(), frame, frame["y"])
    with pytest.raises(TypeError, match="Dask DataFrame"):
        lamella.dask.fit(lamella.SVC(), table(), "y")
    with pytest.raises(ValueError, match="requires y"):
        lamella.dask.fit(lamella.SVC(), frame)


def test_distributions_are_predicted_by_partition():
    X, y = noisy(1200)
    rows = pd.DataFrame(X, columns=["a", "b"]).assign(y=y)
    frame = dd.from_pandas(rows, npartitions=3)
    joined = lamella.dask.fit(lamella.LinearSVR(validation_fraction=0.3), frame, "y")
    interval = lamella.dask.predict_interval(joined, frame, 0.8).compute()
    assert rows["y"].between(interval["lower"], interval["upper"]).mean() == pytest.approx(0.8, 0.1)
    quantiles = lamella.dask.predict_quantiles(joined, frame, [0.1, 0.5]).compute()
    assert list(quantiles) == ["q_0.1", "q_0.5"]
    assert quantiles.to_numpy() == pytest.approx(joined.predict_quantiles(rows, [0.1, 0.5]))
    above = lamella.dask.predict_exceedance(joined, frame, 5).compute()
    assert above["p_above_5"].to_numpy() == pytest.approx(joined.predict_exceedance(rows, 5))
    with pytest.raises(ValueError, match="for a regressor"):
        lamella.dask.predict_interval(lamella.SVC().fit(*blobs()), frame)
