"""Test error at default settings, against scikit-learn's MLP."""

import os
import warnings
from pathlib import Path
from statistics import geometric_mean, mean

import pandas as pd
import sklearn
from common import Setup, fashion, print_table
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.metrics import root_mean_squared_error
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from tables import Table, load_all

SEEDS = range(3)


def lamella_error(setup: Setup, table: Table, train: Path, test: Path, seed: int) -> float:
    task = "regression" if table.regression else "classification"
    setup.lamella(
        "train", train, "--target", "y", "--task", task, "--seed", seed, "-o", setup.model
    )
    scores = setup.lamella("evaluate", setup.model, test)
    return float(scores["rmse"] if table.regression else 1 - scores["accuracy"])


def sklearn_error(table: Table, train: pd.DataFrame, test: pd.DataFrame, seed: int) -> float:
    """With the preparation that it needs: imputed, scaled and one-hot inputs, a scaled target."""
    x = train.drop(columns="y")
    numbers = x.select_dtypes("number").columns
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    net = MLPClassifier(random_state=seed)
    if table.regression:
        net = TransformedTargetRegressor(
            MLPRegressor(random_state=seed), transformer=StandardScaler()
        )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        predicted = make_pipeline(prepare, net).fit(x, train["y"]).predict(test[x.columns])
    if table.regression:
        return float(root_mean_squared_error(test["y"], predicted))
    return float((test["y"] != predicted).mean())


def measure_tables(setup: Setup, folder: Path) -> None:
    train, test = setup.scratch / "train.csv", setup.scratch / "test.csv"
    lines = []
    ratios = []
    for table in load_all(folder):
        table.train.to_csv(train, index=False)
        table.test.to_csv(test, index=False)
        typed = pd.read_csv(train), pd.read_csv(test)
        own = mean(lamella_error(setup, table, train, test, seed) for seed in SEEDS)
        peer = mean(sklearn_error(table, *typed, seed) for seed in SEEDS)
        ratios.append(own / peer)
        metric = "RMSE" if table.regression else "error rate"
        lines.append([table.name, metric, f"{own:.5g}", f"{peer:.5g}", f"{own / peer:.3f}"])
    lines.append(["geometric mean", "", "", "", f"{geometric_mean(ratios):.3f}"])
    print_table(
        f"Test error: mean of {len(SEEDS)} seeds. scikit-learn {sklearn.__version__}.",
        ["table", "metric", "Lamella", "scikit-learn", "ratio"],
        lines,
    )


def measure(setup: Setup) -> None:
    lines = []
    for seed in SEEDS:
        trained = setup.lamella("train", *fashion("train"), "--seed", seed, "-o", setup.model)
        accuracy = setup.lamella("evaluate", setup.model, *fashion("t10k"))["accuracy"]
        lines.append([str(seed), f"{accuracy:.4f}", f"{trained['fit_seconds']:.1f}"])
    print_table("Fashion-MNIST at default settings.", ["seed", "test accuracy", "seconds"], lines)

    folder = Path(os.environ["LAMELLA_DATA"])
    if folder.is_dir():
        measure_tables(setup, folder)
    else:
        print(f"\nSkipped the nine tables: LAMELLA_DATA names no folder ({folder}).")
