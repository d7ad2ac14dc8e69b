"""What the Python package adds to a fit, and how quickly it answers for one row."""

import functools
import sys
import time
import timeit
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Setup, print_table, run
from sklearn import linear_model, neural_network, svm
from sklearn.datasets import make_classification

import lamella

ROUNDS = 9


def rows_of(count: int, columns: int) -> tuple[Any, Any]:
    X, y = make_classification(count, columns, n_informative=10, random_state=0)
    return X.round(4), y


def with_words(X: Any) -> Any:
    frame = pd.DataFrame(X).add_prefix("x")
    for name in frame.columns[::2]:
        frame[name] = "level " + (4 * frame[name]).round().astype(str)
    return frame


def measure_fits(setup: Setup) -> None:
    fits: list[tuple[Any, int, list[str]]] = [
        (lamella.MLPClassifier(preset="fast"), 20_000, ["mlp", "preset", "fast"]),
        (lamella.SVC(), 20_000, ["svm"]),
        (lamella.LogisticRegression(), 200_000, ["logistic"]),
        (lamella.Perceptron(), 200_000, ["perceptron"]),
    ]
    lines = []
    for estimator, count, words in fits:
        array, y = rows_of(count, 20)
        for form, X in [("array", array), ("DataFrame", with_words(array))]:
            path = setup.scratch / "rows.csv"
            pd.DataFrame(X).add_prefix("c").assign(y=y).to_csv(path, index=False)
            native: list[float] = []
            python: list[float] = []
            while len(python) < 15 or sum(python) < 4:
                native.append(float(run(setup.build / "bench" / "train_call", path, "y", *words)))
                start = time.perf_counter()
                estimator.fit(X, y)
                python.append(time.perf_counter() - start)
            times = [f"{np.median(each):.3f}" for each in (native, python)]
            name = type(estimator).__name__
            ratio = np.median(np.divide(python, native))  # of runs that met the same noise
            lines.append([name, f"{count:,}", form, *times, f"{ratio:.2f}"])
    print_table("Seconds to fit", ["", "Rows", "X", "C++", "Python", "Ratio"], lines)


def measure_rows() -> None:
    one_net: dict[str, Any] = {"members": 1, "hidden_layer_sizes": (100,)}
    pairs: list[tuple[str, Any, Any]] = [
        ("SVC", lamella.SVC(), svm.SVC()),
        ("SVR", lamella.SVR(), svm.SVR()),
        ("OneClassSVM", lamella.OneClassSVM(nu=0.5), svm.OneClassSVM()),
        ("LinearSVC", lamella.LinearSVC(), svm.LinearSVC()),
        ("LogisticRegression", lamella.LogisticRegression(), linear_model.LogisticRegression()),
        ("Perceptron", lamella.Perceptron(), linear_model.Perceptron()),
        (
            "MLPClassifier, one net",
            lamella.MLPClassifier(**one_net),
            neural_network.MLPClassifier(),
        ),
        ("MLPRegressor, one net", lamella.MLPRegressor(**one_net), neural_network.MLPRegressor()),
        ("MLPClassifier, ensemble", lamella.MLPClassifier(), neural_network.MLPClassifier()),
    ]
    lines = [[name] for name, *_ in pairs]
    for shape in [(2000, 20), (8000, 100)]:
        X, y = rows_of(*shape)
        for line, (_, *both) in zip(lines, pairs, strict=True):
            calls = [functools.partial(each.fit(X, y).predict, X[:1]) for each in both]
            times = [[timeit.timeit(call, number=200) for call in calls] for _ in range(ROUNDS)]
            ours, theirs = np.min(times, axis=0) / 200 * 1e6
            line += [f"{ours:.1f}", f"{theirs:.0f}", f"{theirs / ours:.1f}"]
    header = ["", "2,000 x 20", "scikit-learn", "Ratio", "8,000 x 100", "scikit-learn", "Ratio"]
    print_table("Microseconds to predict one row", header, lines)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    measure_fits(Setup(*map(Path, sys.argv[1:])))
    measure_rows()
