"""With a rare class, verdicts and rankings do not go by accuracy."""

import csv
import io
import math
import random
import re
from pathlib import Path

import pytest
from conftest import as_json, lamella

TRAIN = ("train", "old.csv", "--target", "y", "-o", "m")


def write(name: str, rows: int, seed: int, slope: float = 1.5, offset: float = -3.8) -> None:
    """The log-odds of 'yes' are offset + slope * x, and z is noise."""
    draw = random.Random(seed)
    lines = ["x,z,y"]
    for _ in range(rows):
        x = draw.gauss(0, 1)
        positive = draw.random() < 1 / (1 + math.exp(-offset - slope * x))
        lines.append(f"{x:.3f},{draw.random():.3f},{'yes' if positive else 'no'}")
    Path(name).write_text("\n".join(lines) + "\n")


@pytest.fixture(autouse=True)
def tables(in_a_new_folder: None) -> None:
    write("old.csv", 3000, seed=0)
    write("new.csv", 3000, seed=1)


def verdict(data: str = "new.csv") -> str:
    return lamella("report", "m", data, "-o", "r.html").stdout


@pytest.mark.parametrize(
    "options",
    [
        ("--learner", "logistic"),
        ("--learner", "logistic", "--validation", 0.3, "--threshold-for", "f1"),
        ("--learner", "logistic", "--class-weight", "balanced"),
        ("--learner", "linear-svm"),
    ],
)
def test_a_good_ranking_is_clearly_better_than_guessing(options: tuple[object, ...]) -> None:
    assert "no better" not in lamella(*TRAIN, *options).stderr
    auc, said = as_json("evaluate", "m", "new.csv")["auc"], verdict()
    assert auc > 0.8
    assert f"an AUC of {auc:.3f}" in said
    assert "is clearly better than always guessing 'no'" in said
    low, high = map(float, re.findall(r"expect (0\.\d+) to (0\.\d+)", said)[0])
    assert low < auc < high
    assert 0.04 < high - low < 0.1  # there are about 150 rows of the rare class


def test_a_rare_class_that_is_noise_is_not_praised() -> None:
    lamella(*TRAIN, "--learner", "logistic")
    write("noise.csv", 3000, seed=2, slope=0)
    assert "is clearly" not in verdict("noise.csv")


def test_rows_without_the_rare_class_prove_nothing() -> None:
    lamella(*TRAIN, "--learner", "logistic", "--class-weight", "balanced")
    write("none.csv", 300, seed=2, offset=-50)
    assert "cannot show how well it tells the classes apart" in verdict("none.csv")


def test_importance_without_probabilities_goes_by_auc() -> None:
    lamella(*TRAIN, "--learner", "linear-svm")
    importance = as_json("evaluate", "m", "new.csv", "--importance")["importance"]
    x, z = importance["columns"]
    assert (importance["metric"], x["name"]) == ("auc", "x")
    assert x["importance"] == pytest.approx(importance["score"] - 0.5, abs=0.05)
    assert 0.005 < x["standard_error"] < 0.03
    assert abs(z["importance"]) < 0.02


def test_learners_and_trials_are_ranked_by_auc_or_by_the_aim_of_the_threshold() -> None:
    cv = ("cv", "old.csv", "--target", "y", "--learner")
    assert as_json(*cv, "logistic,linear-svm")["metric"] == "auc"
    assert as_json(*cv, "logistic,linear-svm", "--metric", "accuracy")["metric"] == "accuracy"
    threshold = ("--validation", 0.3, "--threshold-for", "f1", "--epochs", 30)
    assert as_json(*cv, "logistic,backprop", "--hidden", 2, *threshold)["metric"] == "f1"
    tune = ("tune", *cv[1:], "linear-svm", "--grid", "cost=0.1,1", "--time-limit", 600)
    assert as_json(*tune)["search"]["metric"] == "auc"
    restarts = as_json(*TRAIN, "--learner", "perceptron", "--epochs", 2, "--restarts", 2)
    assert restarts["restarts"]["metric"] == "auc"


def test_selection_keeps_the_column_that_ranks_the_rare_class() -> None:
    columns = as_json(*TRAIN, "--learner", "linear-svm", "--select", "backward")["columns"]
    assert [column["name"] for column in columns if column["kind"] == "number"] == ["x"]


def test_a_stream_has_a_progressive_auc() -> None:
    write("old.csv", 100_000, seed=0, slope=2.5, offset=-11)
    trained = as_json(*TRAIN, "--learner", "logistic", "--stream", "--buffer", 0.2)
    assert not any("no better" in note for note in trained["notes"])
    assert trained["progressive"]["baseline"]["auc"] == 0.5
    final = as_json("evaluate", "m", "old.csv")["auc"]
    assert 0.8 < trained["progressive"]["auc"] <= final


@pytest.mark.parametrize("validation", [0.3, "new.csv"])
def test_a_stream_chooses_its_threshold(validation: object) -> None:
    write("old.csv", 20_000, seed=0)
    stream = ("--learner", "logistic", "--stream", "--buffer", 0.05, "--validation", validation)
    lamella(*TRAIN, *stream, "--threshold-for", "balanced-accuracy")
    assert as_json("evaluate", "m", "new.csv")["balanced_accuracy"] > 0.72


@pytest.mark.parametrize("learner", ["logistic", "linear-svm"])
def test_effects_are_towards_the_second_class_on_both_sides_of_the_border(learner: str) -> None:
    write("old.csv", 3000, seed=0, offset=-1.5)
    lamella(*TRAIN, "--learner", learner)
    Path("two.csv").write_text("x,z\n0.7,0.5\n1.4,0.5\n")
    done = lamella("predict", "m", "two.csv", "--explain")
    below, above = csv.DictReader(io.StringIO(done.stdout))
    assert (below["prediction"], above["prediction"]) == ("no", "yes")
    assert below["reason_1"] == above["reason_1"] == "x"
    assert float(above["effect_1"]) == pytest.approx(2 * float(below["effect_1"]), rel=0.1)
    assert float(below["effect_1"]) > 0
    assert "above zero speaks for 'yes'" in done.stderr
