import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

import lamella

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("LAMELLA_BUILD", ROOT / "build")) / "lamella"

ESTIMATORS = [
    kind
    for name in lamella.__all__
    if hasattr(kind := getattr(lamella, name), "get_params")
    and not name.startswith(("Tuned", "Forecaster"))
]
CLASSIFIERS = [kind for kind in ESTIMATORS if is_classifier(kind())]
REGRESSORS = [kind for kind in ESTIMATORS if is_regressor(kind())]
WITHOUT_TARGET = (lamella.OneClassSVM, lamella.Autoencoder)


def quick(kind, **parameters):
    """At its defaults, but for an ensemble's size."""
    small = {"preset": "fast", "members": 4} if "preset" in kind().get_params() else {}
    return kind(**{name: small[name] for name in small.keys() & kind().get_params()} | parameters)


def target_for(kind, y):
    """Moves a target above zero, if the estimator needs that."""
    return y + 1 if get_tags(kind()).target_tags.positive_only else y


def answers(estimator, X):
    """The finest that it gives."""
    methods = ["predict_proba", "decision_function", "predict"]
    return next(getattr(estimator, name) for name in methods if hasattr(estimator, name))(X)


def command(*words):
    done = subprocess.run([PROGRAM, *map(str, words)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_python(code, *before, **environment):
    done = subprocess.run(
        [*before, sys.executable, "-c", code],
        env={k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"} | environment,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def blobs(rows=120, columns=4, classes=3, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    return random.normal(size=(rows, columns)) + 2 * np.eye(classes, columns)[y], y


def customers(rows=200, seed=0):
    """A table with a column of each kind and gaps in them, its classes, and its quantity."""
    random = np.random.default_rng(seed)
    words = np.array(["good", "bad", "fine", "slow", "cheap", "late", "kind", "rude"])
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "income": random.lognormal(10, 1, rows).round(2),
            "city": random.choice(["Oslo", "São Paulo", "Rome, Italy", "NA"], rows),
            "member": random.random(rows) < 0.5,
            "since": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(0, 900, rows), "D"),
            "fee": [f"{fee:.1f}" for fee in random.normal(50, 9, rows)],
            "review": [" ".join(random.choice(words, 6)) for _ in range(rows)],
        }
    )
    value = (frame["age"] / 20 + (frame["city"] == "Oslo") + frame["member"]).round(3)
    for name in ["income", "city", "since"]:
        frame[name] = frame[name].mask(random.random(rows) < 0.1)
    return frame, pd.Series(np.where(value > 3.2, "yes", "no"), name="y"), value.rename("y")


def noisy(rows=1000, seed=0):
    """A trend in the first column, with skewed noise that grows with the second."""
    random = np.random.default_rng(seed)
    X = random.uniform(size=(rows, 2))
    return X, 30 * X[:, 0] - 20 + (1 + 3 * X[:, 1]) * random.gamma(4, 0.5, rows)


def claims(rows=1000, seed=0, rate=3):
    """Overdispersed counts, in proportion to the last column."""
    random = np.random.default_rng(seed)
    X = np.column_stack([random.uniform(size=(rows, 2)), random.uniform(0.2, 3, rows)])
    mean = rate * X[:, 2] * np.exp(2 * X[:, 0] - 1)
    return X, random.poisson(mean * random.gamma(4, 0.25, rows)).astype(float)


def small_net(**parameters):
    sizes = {"members": 2, "hidden_layer_sizes": 16, "max_iter": 20, "validation_fraction": 0.4}
    return lamella.MLPRegressor(**sizes | parameters)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
