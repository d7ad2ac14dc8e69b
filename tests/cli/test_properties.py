"""Promises that hold for every learner, on generated tables that are as untidy as real ones.

Each table has a skewed column, a column that is mostly zero, one whose level shifts halfway,
missing values, and a category with several spellings.
test_series_properties.py does the same for series.
"""

import csv
import io
import math
import os
import random
from pathlib import Path

import pytest
from conftest import as_json, lamella

SEEDS = range(int(os.environ.get("LAMELLA_EFFORT", "2")))
NUMBERS = ["plain", "skewed", "zeros", "shifted"]
SPELLINGS = {0.0: ["North", "north", "NORTH "], 1.0: ["Zürich", "ZÜRICH"], -1.0: ["East"]}

LINEAR_REGRESSORS = ["linear-svm", "lms", "svm --kernel linear", "backprop --hidden none"]
LINEAR_CLASSIFIERS = ["linear-svm", "lms", "perceptron", "logistic", "logistic --stream"]
NETS = ["mlp --preset fast", "backprop"]
REGRESSORS = [*LINEAR_REGRESSORS, *NETS, "svm"]
CLASSIFIERS = [*LINEAR_CLASSIFIERS, *NETS, "svm", "svm --kernel linear", "winnow"]
CELLS = [f"{cell} --epochs 5" for cell in ["elman", "jordan", "gamma", "gru", "lstm"]]


def cases(regressors, classifiers):
    return pytest.mark.parametrize(
        ("learner", "target"),
        [(name, "amount") for name in regressors] + [(name, "label") for name in classifiers],
    )


def generate(rows, seed):
    draw = random.Random(seed)
    table = []
    for i in range(rows):
        effect = draw.choice(list(SPELLINGS))
        row = {
            "plain": draw.gauss(10, 2),
            "skewed": draw.lognormvariate(0, 1),
            "zeros": draw.expovariate(1) if draw.random() < 0.2 else 0.0,
            "shifted": draw.gauss(0 if 2 * i < rows else 50, 5),
            "patchy": "NA" if draw.random() < 0.1 else draw.random(),
            "region": draw.choice(SPELLINGS[effect]),
        }
        signal = row["plain"] + row["skewed"] - row["zeros"] + row["shifted"] / 25 + effect
        row["amount"] = signal + draw.gauss(0, 1)
        row["label"] = "high" if signal + draw.gauss(0, 2) > 12 else "low"
        table.append(row)
    return table


def write(path, table):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, table[0])
        writer.writeheader()
        writer.writerows(table)
    return path


def train(table, learner, target, *options):
    other = "label" if target == "amount" else "amount"
    words = ["--learner", *learner.split(), "--target", target, "--ignore", other, "--threads", 1]
    return as_json("train", write("train.csv", table), *words, *options, "-o", "model.lamella")


def predict(table, *options):
    done = lamella("predict", "model.lamella", write("new.csv", table), *options)
    return list(csv.DictReader(io.StringIO(done.stdout))), done.stderr


def error(table):
    scores = as_json("evaluate", "model.lamella", write("test.csv", table))
    return scores["rmse"] if "rmse" in scores else 1 - scores["accuracy"]


@pytest.mark.parametrize("seed", SEEDS)
@cases(REGRESSORS + CELLS, CLASSIFIERS + CELLS)
def test_train_reports_what_evaluate_gives_and_predict_answers_every_row(learner, target, seed):
    table, held_out = generate(300, seed), generate(100, seed + 100)
    for rows in (table, held_out):
        rows[7]["plain"] = 1e4
        rows[11]["amount"] = -999
    for option, rows, key in [
        (write("held-out.csv", held_out), "held-out.csv", "validation"),
        (0, "train.csv", "training"),
    ]:
        reported = train(table, learner, target, "--validation", option)[key]
        evaluated = as_json("evaluate", "model.lamella", rows)
        names = ["rows", "rmse", "mae", "accuracy", "log_loss", "auc"]
        expected = {name: evaluated[name] for name in names if evaluated.get(name) is not None}
        assert {name: reported[name] for name in expected} == pytest.approx(expected, rel=1e-6)

    held_out[0] |= dict.fromkeys(NUMBERS, "unknown")
    held_out[50] = dict.fromkeys(held_out[50], "")
    held_out[-1] |= {"region": "Total", "plain": sum(row["plain"] for row in table)}
    answers, _ = predict(held_out, "--keep", "region")
    assert [row["region"] for row in answers] == [row["region"].strip() for row in held_out]


def score_of(answer):
    """The value that a linear model computes, before any sigmoid."""
    if "p_high" in answer:
        return math.log(float(answer["p_high"]) / float(answer["p_low"]))
    return float(answer.get("score_high", answer["prediction"]))


@pytest.mark.parametrize("seed", SEEDS)
@cases(LINEAR_REGRESSORS, LINEAR_CLASSIFIERS)
def test_a_linear_model_is_affine_in_each_numeric_column(learner, target, seed):
    table = generate(500, seed)
    table[3]["skewed"] = 1e9
    train(table, learner, target)
    steps = [-30, -4, 0, 1, 7, 30]
    for column in NUMBERS:
        answers, _ = predict([table[0] | {column: table[0][column] + step} for step in steps])
        scores = [score_of(answer) for answer in answers]
        slope = (scores[-1] - scores[0]) / (steps[-1] - steps[0])
        assert slope != 0
        line = [scores[0] + slope * (step - steps[0]) for step in steps]
        assert scores == pytest.approx(line, abs=1e-4 * max(map(abs, scores))), column


@pytest.mark.parametrize("seed", SEEDS)
@cases(REGRESSORS, CLASSIFIERS)
def test_one_wild_cell_is_named_and_leaves_the_other_rows_alone(learner, target, seed):
    table, test = generate(1000, seed), generate(3000, seed + 100)
    assert not any("--outliers" in note for note in train(table, learner, target)["notes"])
    clean = error(test)
    row = random.Random(seed).randrange(len(table))
    wild = [("plain", 10 * table[row]["plain"]), ("skewed", 1e9), ("zeros", -1e30)]
    if target == "amount":
        wild += [("amount", -999), ("amount", 1e30)]
    for column, value in wild:
        spoiled = [*table[:row], table[row] | {column: value}, *table[row + 1 :]]
        notes = train(spoiled, learner, target)["notes"]
        assert any(f"'{column}'" in note and f"line {row + 2}" in note for note in notes), notes
        assert error(test) <= 1.15 * clean, (column, value)
