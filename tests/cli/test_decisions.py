"""--threshold and --costs: the class that each row gets, and what that costs."""

import csv
import io
import random
from pathlib import Path

import pytest
from conftest import PENGUINS, as_json, lamella

LEARNERS = [
    ("--members", 2, "--hidden", 16, "--epochs", 10),
    ("--learner", "logistic"),
    ("--learner", "logistic", "--stream"),
    ("--learner", "svm", "--probability"),
    ("--learner", "pnn"),
]
TRAIN = ("train", "loans.csv", "--target", "y", "-o", "m")


@pytest.fixture(autouse=True)
def loans(in_a_new_folder):
    draw = random.Random(0)
    rows = [
        f"{(x := draw.random()):.3f},{'yes' if draw.random() < x * x else 'no'}"
        for _ in range(1000)
    ]
    Path("loans.csv").write_text("\n".join(["x,y", *rows]) + "\n")


def predictions(data="loans.csv", keep="y"):
    return list(csv.DictReader(io.StringIO(lamella("predict", "m", data, "--keep", keep).stdout)))


@pytest.mark.parametrize("options", LEARNERS)
@pytest.mark.parametrize(
    "rule", [("--threshold", 0.2), ("--threshold", "no=0.8"), ("--costs", "yes:no=4")]
)
def test_the_rule_is_saved_with_the_model(options, rule):
    lamella(*TRAIN, *options, *rule)
    rows = predictions()
    assert any(0.25 < float(row["p_yes"]) < 0.45 for row in rows)
    for row in rows:
        assert row["prediction"] == ("yes" if float(row["p_yes"]) > 0.2 else "no")


def test_evaluate_gives_the_mean_cost_of_the_decisions():
    lamella(*TRAIN, "--learner", "logistic", "--costs", "yes:no=5,no:yes=2,yes:yes=-1")
    cost = {("yes", "no"): 5, ("no", "yes"): 2, ("yes", "yes"): -1, ("no", "no"): 0}
    total = sum(cost[row["y"], row["prediction"]] for row in predictions())
    assert as_json("evaluate", "m", "loans.csv")["expected_cost"] == pytest.approx(total / 1000)
    assert "cost" in lamella("evaluate", "m", "loans.csv").stdout


def test_a_threshold_decides_even_with_costs_which_then_only_score():
    lamella(*TRAIN, "--learner", "logistic", "--costs", "yes:no=9", "--threshold", 0.6)
    assert all((float(row["p_yes"]) > 0.6) == (row["prediction"] == "yes") for row in predictions())
    assert as_json("evaluate", "m", "loans.csv")["expected_cost"] > 1


def test_costs_choose_among_three_classes():
    options = ("--learner", "logistic", "--ignore", "species", "--costs", "Torgersen:Biscoe=30")
    lamella("train", PENGUINS, "--target", "island", *options, "-o", "m")
    changed = 0
    for row in predictions(PENGUINS, "island"):
        chance = {name: float(row[f"p_{name}"]) for name in ("Biscoe", "Dream", "Torgersen")}
        cost = {name: 1 - p for name, p in chance.items()}
        cost["Biscoe"] += 29 * chance["Torgersen"]
        assert row["prediction"] == min(cost, key=cost.get)
        changed += row["prediction"] != max(chance, key=chance.get)
    assert changed > 0


def test_cv_and_tune_keep_the_costs():
    data = ("loans.csv", "--target", "y", "--costs", "yes:no=4", "--metric", "cost")
    # Predicting yes above x = sqrt(0.2) costs 4 x^3 / 3 + (1 - x) - (1 - x^3) / 3, which is 0.37.
    scores = as_json("cv", *data, "--learner", "logistic")
    assert scores["expected_cost"] == pytest.approx(0.37, abs=0.05)
    grid = ("--grid", "cost=1,10", "--time-limit", 600)
    lamella("tune", *data, "--learner", "logistic", *grid, "-o", "m")
    assert all((float(row["p_yes"]) > 0.2) == (row["prediction"] == "yes") for row in predictions())


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (("--costs", "maybe:no=3"), 1, "names 'maybe', but the classes of 'y' are"),
        (("--costs", "yes=3"), 2, "ACTUAL:PREDICTED=X"),
        (("--costs", "yes:no=3,yes:no=4"), 2, "twice"),
        (("--costs", "yes:no=3", "--class-weight", "balanced"), 2, "shifts the probabilities"),
        (("--threshold", 1.5), 2, "--threshold"),
        (("--threshold", 0.3, "--threshold-for", "f1"), 2, "use one of them"),
        (("--threshold", 0.3, "--learner", "linear-svm"), 2, "probabilities"),
    ],
)
def test_an_impossible_rule_is_refused(options, status, message):
    assert message in lamella(*TRAIN, *options, status=status).stderr
