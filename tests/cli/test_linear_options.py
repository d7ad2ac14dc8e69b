"""The linear learners with a regression loss, an exposure, or monotone constraints."""

import csv
import io
import math
import random
from pathlib import Path

import pytest
from conftest import as_json, lamella

POISSON = ("--target", "claims", "--loss", "poisson", "--exposure", "years")


def write(path, header, rows):
    Path(path).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


def policies(path="policies.csv", rows=2000, last=()):
    """A year brings exp(x) / 2 claims, on average."""
    draw = random.Random(0)
    lines = []
    for _ in range(rows):
        x, years = round(draw.uniform(-1, 1), 3), round(draw.uniform(0.1, 8), 3)
        claims, time = 0, 0
        while (time := time + draw.expovariate(math.exp(x) / 2)) < years:
            claims += 1
        lines.append([x, years, claims])
    return write(path, "x,years,claims", [*lines, *last])


def predictions(header, rows, column="prediction"):
    printed = lamella("predict", "m", write("new.csv", header, rows)).stdout
    return [float(row[column]) for row in csv.DictReader(io.StringIO(printed))]


@pytest.mark.parametrize(
    ("rows", "learner"),
    [(2000, ["linear-svm"]), (2000, ["lms"]), (60_000, ["lms", "--buffer", 1])],
)
def test_the_mean_is_the_exposure_times_the_rate(rows, learner):
    lamella("train", policies(rows=rows), *POISSON, "--learner", *learner, "-o", "m")
    one, three, high, zero, missing = predictions(
        "x,years", [[0, 1], [0, 3], [1, 1], [0, 0], [0, ""]]
    )
    assert (one, high) == pytest.approx((0.5, math.e / 2), rel=0.06)
    assert (three, zero, missing) == pytest.approx((3 * one, 0, one))
    assert "a missing exposure" in lamella("predict", "m", "new.csv").stderr
    failed = lamella("predict", "m", write("new.csv", "x,years", [[0, -1]]), status=1)
    assert "line 2: the exposure in column 'years' is -1" in failed.stderr


def test_the_progressive_score_counts_the_exposure():
    trained = as_json("train", policies(), *POISSON, "--learner", "lms", "-o", "m")
    final = as_json("evaluate", "m", "policies.csv")["rmse"]
    assert trained["progressive"]["rmse"] == pytest.approx(final, rel=0.05)


@pytest.mark.parametrize("learner", ["linear-svm", "lms"])
def test_a_rare_large_target_is_learned_under_a_log_link(learner):
    data = policies(last=[[0, 1, 900]])
    words = ("train", data, "--target", "claims", "--task", "regression", "--learner", learner)
    assert "--outliers" in lamella(*words).stderr
    assert "--outliers" not in lamella(*words, "--loss", "poisson").stderr


@pytest.mark.parametrize("learner", ["linear-svm", "lms"])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([0, 0, 0], "the exposure in column 'years' is 0"),
        ([0, -2, 1], "the exposure in column 'years' is -2"),
        ([0, "", 1], "the exposure in column 'years' is missing"),
        ([0, 1, -1], "the target 'claims' is -1"),
    ],
)
def test_a_row_without_a_likelihood_is_named(learner, row, message):
    data = policies(rows=50, last=[row])
    failed = lamella("train", data, *POISSON, "--learner", learner, status=1)
    assert f"line 52: {message}" in failed.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("linear-svm --exposure years", "needs a log link"),
        ("lms --loss huber --exposure years", "needs a log link"),
        ("lms --loss poisson --exposure years --time x", "cannot go with --time"),
        ("lms --loss poisson --exposure claims", "one role"),
        ("lms --loss poisson --task classification", "is for regression"),
        ("lms --huber-delta 1", "is for --loss huber"),
        ("linear-svm --loss gamma --tweedie-power 1.2", "is for --loss tweedie"),
        ("linear-svm --loss huber --epsilon 1", "--epsilon is for"),
        ("perceptron --monotone x=up", "--monotone is for"),
    ],
)
def test_options_that_conflict_are_refused(words, message):
    words = ("--target", "claims", "--learner", *words.split())
    assert message in lamella("train", policies(rows=50), *words, status=2).stderr


@pytest.mark.parametrize("loss", [("huber",), ("poisson", "--exposure", "years")])
def test_continuing_is_like_one_more_epoch(loss):
    data, new = policies(), [[-1, 1], [1, 2]]
    words = ("train", data, "--target", "claims", "--learner", "lms", "--keep-order", "--loss")
    lamella(*words, *loss, "--epochs", 2, "-o", "m")
    expected = predictions("x,years", new)
    lamella(*words, *loss, "--epochs", 1, "-o", "first")
    lamella("train", data, "--continue", "first", "--keep-order", "-o", "m")
    assert predictions("x,years", new) == expected
    failed = lamella("train", data, "--continue", "first", "--loss", "tweedie", status=2)
    assert "cannot continue" in failed.stderr


def test_a_series_under_a_log_link_has_no_linear_path():
    """Its residuals would be negative, and the forecasts of the quiet steps could be too."""
    draw = random.Random(0)
    rows = [[step, draw.randint(0, 1) + (20 if step % 6 == 0 else 0)] for step in range(200)]
    words = ("--target", "y", "--time", "step", "--learner", "linear-svm", "-o", "m")
    lamella("train", write("series.csv", "step,y", rows), *words)
    assert "a linear autoregression comes first" in lamella("inspect", "m").stdout
    trained = as_json("train", "series.csv", *words, "--loss", "poisson")
    assert "a linear autoregression comes first" not in lamella("inspect", "m").stdout
    assert trained["validation"]["rmse"] < 1


def against_the_constraint(rows):
    """The target falls with `a` and `c` and rises with `b`."""
    draw = random.Random(0)
    lines = []
    for _ in range(rows):
        a, b, c = (round(draw.gauss(0, 1), 3) for _ in range(3))
        y = b - a - c + draw.gauss(0, 1)
        lines.append([a, b, c, round(y, 3), "yes" if y > 0 else "no"])
    return write("rows.csv", "a,b,c,y,label", lines)


def rises(column):
    """The change of the prediction along each column."""
    base, *moved = predictions("a,b,c", [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], column)
    return [each - base for each in moved]


@pytest.mark.parametrize(
    ("target", "learner"),
    [
        ("label", "logistic"),
        ("label", "logistic --penalty l1"),
        ("label", "logistic --stream"),
        ("label", "logistic --stream --buffer 1"),
        ("y", "linear-svm"),
        ("y", "linear-svm --loss hinge"),
        ("y", "lms"),
        ("y", "lms --batch full"),
        ("y", "lms --learning-rate 0.001 --initial-weights -1"),
        ("y", "lms --buffer 1 --keep-order"),
    ],
)
def test_a_constraint_holds_against_the_data_and_costs_nothing_with_it(target, learner):
    data = against_the_constraint(40_000 if "--buffer" in learner else 500)
    words = ("--target", target, "--ignore", "y" if target == "label" else "label")
    words += ("--learner", *learner.split(), "--monotone", "a=up,b=up,c=down")
    lamella("train", data, *words, "-o", "m")
    a, b, c = rises("p_yes" if target == "label" else "prediction")
    assert 0 <= a < 0.02
    assert min(b, -c) > (0.2 if target == "label" else 0.8)


def test_continuing_keeps_the_constraints():
    data = against_the_constraint(500)
    words = ("--target", "y", "--ignore", "label", "--learner", "lms", "--monotone", "a=up")
    lamella("train", data, *words, "-o", "first")
    lamella("train", data, "--continue", "first", "--epochs", 20, "-o", "m")
    assert rises("prediction")[0] >= 0
