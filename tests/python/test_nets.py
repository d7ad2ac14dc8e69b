"""Graphs, slopes, activations, autoencoders and windows over letters."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import blobs, command
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import lamella


def test_a_built_net_computes_what_numpy_does():
    random = np.random.default_rng(0)
    X, kernel, last = random.normal(size=(9, 12)), random.normal(size=(3, 4)), np.ones((1, 8))
    net = (
        lamella.Net()
        .join("image", "input", shape=(4, 3, 1))
        .window("edges", "image", size=2, weights=kernel, activation="relu")
        .mean_pool("smooth", "edges", (3, 1))
        .columns("ends", 11, 0)
        .dense("output", "smooth", "ends", weights=last, biases=[2])
    )
    fitted = lamella.BackpropRegressor(net=net, max_iter=0).fit(X, np.arange(9.5, 18))
    patches = np.lib.stride_tricks.sliding_window_view(X.reshape(9, 3, 4), (2, 2), (1, 2))
    edges = np.maximum(patches.reshape(9, 2, 3, 4) @ kernel.T, 0)
    assert fitted.activations(X, "edges") == pytest.approx(edges.reshape(9, -1), abs=1e-5)
    expected = edges.mean(2).sum((1, 2)) + X[:, 11] + X[:, 0] + 2
    assert fitted.predict(X) == pytest.approx(expected, abs=1e-5)
    assert fitted.weights_["edges"][0] == pytest.approx(kernel)
    assert fitted.layers_["smooth"] == 6

    Path("my.net").write_text(str(net))
    from_file = clone(fitted).set_params(net=Path("my.net")).fit(X, np.arange(9.5, 18))
    from_file.save("m.lamella")
    assert lamella.load("m.lamella").net == str(net)
    assert (lamella.load("m.lamella").predict(X) == fitted.predict(X)).all()


def test_a_fault_in_a_net_is_a_value_error_with_its_place():
    net = lamella.Net().dense("a b", "output", units=2).dense("output", "a b")
    with pytest.raises(ValueError, match="layer 'a b': it lies on a cycle"):
        lamella.MLPClassifier(net=net).fit(*blobs())


def test_slopes_come_as_an_array_or_by_column():
    x = np.linspace(0, 600, 7)
    X, y, slopes = pd.DataFrame({"x": x, "w": x % 200}), np.sin(x / 50), np.cos(x / 50) / 50
    net = lamella.BackpropRegressor(
        (20,), "tanh", max_iter=3000, learning_rate_init=0.02, learning_rate="decay"
    )
    by_column = clone(net).fit(X, y, slopes={"x": slopes})
    assert by_column.predict_slopes(X)[:, 0] == pytest.approx(slopes, abs=5e-4)
    as_array = clone(net).fit(X, y, slopes=np.column_stack([slopes, np.full(7, np.nan)]))
    assert (as_array.predict(X) == by_column.predict(X)).all()
    as_frame = clone(net).fit(X[["w", "x"]], y, slopes=pd.DataFrame({"x": slopes}))
    assert as_frame.predict_slopes(X[["w", "x"]])[:, 1] == pytest.approx(slopes, abs=5e-4)
    assert np.isnan(clone(net).fit(X.assign(w=1), y).predict_slopes(X)[:, 1]).all()
    joined = lamella.join([by_column, net.fit(X, y)])
    mean = (by_column.predict_slopes(X) + net.predict_slopes(X)) / 2
    assert joined.predict_slopes(X) == pytest.approx(mean)


def test_an_autoencoder_extracts_features():
    X, y = blobs(300, columns=3)
    X = X @ np.random.default_rng(1).normal(size=(3, 12))
    pipeline = make_pipeline(lamella.Autoencoder(), lamella.LogisticRegression()).fit(X, y)
    assert pipeline.score(X, y) > 0.8
    assert pipeline[0].get_feature_names_out().tolist() == [f"hidden2_{i}" for i in (1, 2, 3, 4)]
    pipeline[0].save("m.lamella")
    assert (lamella.load("m.lamella").transform(X) == pipeline[0].transform(X)).all()
    assert pipeline[0].predict(X[:2] * [[1] * 12, [-1] * 6 + [1] * 6]).tolist() == [1, -1]


def test_windows_over_letters():
    expected = [["", "é", "t"], ["é", "t", ""], ["", "a", ""]]
    assert lamella.letter_windows(["ét", "a"], 3).tolist() == expected


def test_a_column_of_paths_is_images():
    for i in range(8):
        Path(f"{i}.pgm").write_text(f"P2 2 1 9 {i} {9 * (i % 2)}")
    X, y = pd.DataFrame({"file": [f"{i}.pgm" for i in range(8)]}), np.arange(8) % 2
    lamella.LogisticRegression(image_size=(2, 3)).fit(X, y).save("m.lamella")
    again = lamella.load("m.lamella")
    assert (again.score(X, y), again.image_size, again.column_kinds_) == (
        1,
        (2, 3),
        {"file": "image"},
    )
    assert command("predict", "m.lamella", "3.pgm").splitlines()[1].startswith("3.pgm,1,")
