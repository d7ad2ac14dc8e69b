"""Each learner's saved model of every format still opens, and predicts what it did.

The files of format 1 lie in tests/models itself, and are never written again. `make models` writes
those of the current format into a folder of their own, until that format is released too.
"""

import csv
import hashlib
import io
import re
import statistics
from pathlib import Path

import pytest
from conftest import ROOT, as_json, lamella, tensor

FOLDER = ROOT / "tests" / "models"
CURRENT = FOLDER / "format-2"
EACH_FORMAT = pytest.mark.parametrize("folder", [FOLDER, CURRENT], ids=["format-1", "format-2"])
ROWS = FOLDER / "rows.csv"
SALES = FOLDER / "sales.csv"
CLASSES = ("--target", "late", "--ignore", "hours")
BOTH = ("--target", "late,hours", "--validation", 0.5)
RECIPES = {
    "mlp": (
        *BOTH,
        "--members",
        4,
        "--hidden",
        "4,4",
        "--smooth-hidden",
        3,
        "--embedding",
        4,
        "--epochs",
        30,
    ),
    "backprop": (*BOTH, "--hidden", 4, "--threshold-for", "f1"),
    "svm": (*BOTH, "--probability"),
    "pnn": BOTH,
    "linear-svm": BOTH,
    "logistic": (*CLASSES, "--costs", "yes:no=3"),
    "perceptron": CLASSES,
    "winnow": CLASSES,
    "lms": BOTH,
}
CELLS = {
    "elman": ("--label-per", "step"),
    "jordan": ("--linear-path", "no"),
    "gamma": ("--label-per", "step", "--taps", 2),
    "gru": ("--lags", 3),
    "lstm": ("--lags", 3),
}
UNITS = ("--target", "units", "--validation", 0.5, "--hidden", 4)
DISTRIBUTIONS = {
    "location-scale": ("--embedding", 4),
    "normal": ("--distribution", "normal"),
    "mixture-density": ("--distribution", "mixture", "--components", 2),
    "quantiles": ("--distribution", "quantiles"),
    "negative-binomial": ("--distribution", "negative-binomial", "--exposure", "price"),
}
TAILS = ("--interval", 0.8, "--exceed", 30)
STACKED = ("--learner", "lstm", "--hidden", "4,3", "--dropout", 0.2, "--label-per", "step")


def cells(text):
    def value(cell):
        return float(cell) if re.fullmatch(r"-?[.\d]+(e[-+]?\d+)?", cell) else cell

    return [value(cell) for row in csv.reader(io.StringIO(text)) for cell in row]


def close_to(expected, **tolerance):
    return [
        cell if isinstance(cell, str) else pytest.approx(cell, **tolerance) for cell in expected
    ]


def test_the_released_files_are_unchanged():
    listed = dict(
        line.split()[::-1] for line in (FOLDER / "format-1.sha256").read_text().splitlines()
    )
    assert {path.name for path in FOLDER.glob("*.lamella")} <= listed.keys()
    assert {
        name: hashlib.sha256((FOLDER / name).read_bytes()).hexdigest() for name in listed
    } == listed


def saved(*names):
    """Each model in the current format, and in format 1 if that release had its learner."""
    released = (FOLDER / "format-1.sha256").read_text().split()
    return [
        *(name for name in names if f"{name}.lamella" in released),
        *(f"{CURRENT.name}/{name}" for name in names),
    ]


@pytest.mark.parametrize("name", saved(*RECIPES, "graph", "joined", "mixture"))
def test_a_saved_model_predicts_what_it_did(name):
    model = FOLDER / f"{name}.lamella"
    expected = cells(model.with_suffix(".csv").read_text())
    assert cells(lamella("predict", model, ROWS).stdout) == close_to(expected, rel=1e-4, abs=1e-5)
    kinds = {column["kind"] for column in as_json("inspect", model)["columns"]}
    assert kinds >= {"number", "category", "date", "symbols", "text"}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_a_saved_model_predicts_the_distributions_that_it_did(name):
    model = CURRENT / f"{name}.lamella"
    expected = close_to(cells(model.with_suffix(".csv").read_text()), rel=1e-4, abs=1e-5)
    assert cells(lamella("predict", model, SALES, *TAILS).stdout) == expected


@pytest.mark.parametrize("name", ["mlp", "svm", "linear-svm"])
@pytest.mark.parametrize("tail", [5, 10, 25])
def test_a_model_of_format_1_adds_its_error_quantiles_to_each_prediction(name, tail):
    model = FOLDER / f"{name}.lamella"
    percentiles = statistics.quantiles(tensor(model, "target.1.errors"), n=100, method="inclusive")
    printed = lamella("predict", model, ROWS, "--interval", 1 - tail / 50).stdout
    rows = list(csv.DictReader(io.StringIO(printed)))
    for end, expected in (("lower", percentiles[tail - 1]), ("upper", percentiles[-tail])):
        offsets = {float(row[f"{end}_hours"]) - float(row["prediction_hours"]) for row in rows}
        assert [min(offsets), max(offsets)] == pytest.approx([expected] * 2, abs=1e-4)


def test_a_model_that_took_ranges_as_times_predicts_what_it_did():
    Path("slots.csv").write_text("slot\n08:00-09:00\n09:00-10:00\n10:00-11:00\n")
    model = FOLDER / "format-1-time-ranges" / "time-ranges.lamella"
    expected = cells(model.with_suffix(".csv").read_text())
    assert cells(lamella("predict", model, "slots.csv").stdout) == close_to(expected, rel=1e-4)


@EACH_FORMAT
def test_a_saved_series_forecasts_what_it_did(folder):
    printed = lamella("forecast", folder / "series.lamella", SALES, "--steps", 3).stdout
    assert cells(printed) == close_to(cells((folder / "series.csv").read_text()), rel=1e-4)


@pytest.mark.parametrize("name", saved(*CELLS, "stacked"))
def test_a_saved_recurrent_net_predicts_what_it_did(name):
    model = FOLDER / f"{name}.lamella"
    expected = cells(model.with_suffix(".csv").read_text())
    assert cells(lamella("predict", model, SALES).stdout) == close_to(expected, rel=1e-4)


@pytest.mark.parametrize("spelling", ["NORTH", "north.", "\uff4eorth"])
def test_a_series_is_not_split_by_the_spelling_of_its_name(spelling):
    Path("untidy.csv").write_text(SALES.read_text().replace("north", spelling, 3))
    model = FOLDER / "gru.lamella"
    assert lamella("predict", model, "untidy.csv").stdout == lamella("predict", model, SALES).stdout


def test_every_learner_has_one():
    listed = re.search(
        r"--learner (mlp\S+)", lamella("train", "--help").stdout.split("Training:")[1]
    )
    assert listed[1].split("|") == [*RECIPES, *CELLS]


if __name__ == "__main__":
    CURRENT.mkdir(exist_ok=True)
    for name, options in RECIPES.items():
        path = CURRENT / f"{name}.lamella"
        lamella("train", ROWS, "--learner", name, "--text", "remark", *options, "-o", path)
        lamella("predict", path, ROWS, "-o", path.with_suffix(".csv"))

    for name, options in DISTRIBUTIONS.items():
        path = CURRENT / f"{name}.lamella"
        lamella("train", SALES, *UNITS, "--members", 2, "--epochs", 30, *options, "-o", path)
        lamella("predict", path, SALES, *TAILS, "-o", path.with_suffix(".csv"))

    for name, options in CELLS.items():
        path = CURRENT / f"{name}.lamella"
        steps = ("--time", "date", "--sequence", "shop", "--target", "units", "--hidden", 3)
        horizon = () if "step" in options else ("--horizon", 1)
        lamella("train", SALES, "--learner", name, *steps, *options, *horizon, "-o", path)
        lamella("predict", path, SALES, "-o", path.with_suffix(".csv"))

    path = CURRENT / "stacked.lamella"
    lamella("train", SALES, *steps[:6], *STACKED, "-o", path)
    lamella("predict", path, SALES, "-o", path.with_suffix(".csv"))

    path = CURRENT / "graph.lamella"
    pruned = ("--net", FOLDER / "graph.net", "--members", 2, "--prune", 0.5, "--prune-by", "units")
    lamella("train", ROWS, *BOTH, "--text", "remark", *pruned, "-o", path)
    lamella("predict", path, ROWS, "-o", path.with_suffix(".csv"))

    path = CURRENT / "mixture.lamella"
    search = ("--learner", "svm,logistic", "--grid", "cost=0.3,3", "--threshold-for", "f1")
    lamella("tune", ROWS, *CLASSES, "--text", "remark", *search, "--time-limit", 100, "-o", path)
    lamella("predict", path, ROWS, "-o", path.with_suffix(".csv"))

    path = CURRENT / "series.lamella"
    series = (
        "--time",
        "date",
        "--sequence",
        "shop",
        "--ahead",
        "price",
        "--lags",
        7,
        "--horizon",
        3,
    )
    lamella("train", SALES, "--target", "units", "--learner", "linear-svm", *series, "-o", path)
    lamella("forecast", path, SALES, "--steps", 3, "-o", path.with_suffix(".csv"))

    import lamella as package

    path = CURRENT / "joined.lamella"
    member = package.load(CURRENT / "logistic.lamella")
    package.join([member, member]).save(path)
    lamella("predict", path, ROWS, "-o", path.with_suffix(".csv"))
