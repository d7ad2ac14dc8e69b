"""What the report says. test_browser.py sees it drawn."""

import itertools
import re
from pathlib import Path

import pytest
from conftest import as_json, lamella
from pages import HOSTILE, HOSTILE_COLUMN, report, train, write_rows


@pytest.fixture(autouse=True)
def new_rows(in_a_new_folder):
    write_rows("new.csv", 400, seed=1)


def test_two_classes_get_the_scores_and_curves_of_evaluate():
    train("late", "--learner", "logistic")
    scores = as_json("evaluate", "m.lamella", "new.csv")
    verdict, text, charts = report()
    assert f"right on {scores['accuracy']:.1%}" in verdict
    assert "is clearly better than always guessing 'no'" in verdict
    assert f"which is right on {scores['baseline']['accuracy']:.1%}" in verdict
    low, high = map(float, re.search(r"expect (.*?)% to (.*?)%", verdict).groups())
    error = (scores["accuracy"] * (1 - scores["accuracy"]) / 400) ** 0.5
    assert high - low == pytest.approx(2 * 196 * error, rel=0.05)
    points = charts["ROC curve"]["series"][0]["points"]
    area = sum((b[0] - a[0]) * (a[1] + b[1]) / 2 for a, b in itertools.pairwise(points))
    assert area == pytest.approx(scores["auc"], abs=1e-3)
    assert all(abs(said - was) < 0.2 for said, was in charts["Calibration"]["series"][0]["points"])
    assert HOSTILE in text
    assert HOSTILE not in Path("r.html").read_text()


def test_it_tells_whether_the_rows_were_seen():
    train("hours", "--learner", "linear-svm")
    assert "no sign that these rows were seen" in report()[0]
    assert "All of these rows were seen in training" in report("old.csv")[0]
    old, new = (Path(name).read_text().splitlines(keepends=True) for name in ("old.csv", "new.csv"))
    Path("some.csv").write_text("".join(old[:201] + new[1:201]))
    assert (
        45
        <= int(re.search(r"About (\d+)% of these rows were seen", report("some.csv")[0])[1])
        <= 55
    )
    write_rows("long.csv", 60_000, seed=2)
    lamella(
        "train",
        "long.csv",
        "--target",
        "hours",
        "--learner",
        "lms",
        "--buffer",
        0.01,
        "-o",
        "m.lamella",
    )
    assert "cannot be told" in report()[0]


def test_a_linear_model_has_straight_dependence_and_a_straight_border():
    train("hours", "--learner", "linear-svm")
    charts = report()[2]
    (first, *_, last) = charts["kilos"]["series"][0]["points"]
    assert (last[1] - first[1]) / (last[0] - first[0]) == pytest.approx(2, abs=0.1)
    assert {"Predicted against actual", "Residuals"} <= charts.keys()

    train("late", "--learner", "logistic")
    charts = report("new.csv", "--surface", f"{HOSTILE_COLUMN},kilos")[2]
    surface = charts[f"Over {HOSTILE_COLUMN} and kilos"]
    (a, *middle, b) = sorted(end for border in surface["regions"]["borders"] for end in border)
    slope = (b[1] - a[1]) / (b[0] - a[0])
    assert all(y == pytest.approx(a[1] + slope * (x - a[0]), abs=2e-3) for x, y in middle)
    (left, right), (low, high) = surface["x"]["range"], surface["y"]["range"]
    assert slope * (high - low) / (right - left) == pytest.approx(-0.1, abs=0.03)


def test_support_vectors_lie_on_training_rows():
    train("kind", "--learner", "svm")
    (surface,) = (chart for chart in report()[2].values() if "regions" in chart)
    rows = [line.split(",") for line in Path("old.csv").read_text().splitlines()[1:]]
    places = {(round(float(row[0]), 3), round(float(row[1]), 2)) for row in rows}
    points = surface["series"][-1]["points"]
    assert len(points) > 100
    assert {(round(x, 3), round(y, 2)) for x, y in points} <= places


def test_drift_and_the_worst_row_are_named():
    train("hours", "--learner", "backprop", "--epochs", 30, "--patience", 0)
    _, text, charts = report()
    assert "No column has clearly drifted" in text
    assert [len(series["points"]) for series in charts["Loss by epoch"]["series"]] == [30, 30]
    write_rows("new.csv", 400, seed=1, heavier=3)
    with open("new.csv", "a") as file:
        file.write("10,50,van,2024-01-01,no,a,999\n")
    text = report()[1]
    assert "'kilos' has drifted from training" in text
    assert "'kilos' has drifted: most values were 6." in text
    assert re.search(r"Residual[^\d]*(\d\)>)?[^\d]*402\s+999", text)


def test_drift_shows_in_a_column_that_is_mostly_one_value():
    def write(name, flag, refund):
        rows = (
            f"{flag(i)},{refund * (i % 9 == 0) * (1 + i % 7)},{i % 50 / 7}" for i in range(2000)
        )
        Path(name).write_text("flag,refund,y\n" + "\n".join(rows))

    write("old.csv", lambda i: int(i % 20 > 0), 1)
    write("new.csv", lambda i: 0, 1000)
    lamella("train", "old.csv", "--target", "y", "--learner", "lms", "-o", "m.lamella")
    assert "'flag' and 'refund' have drifted" in report()[0]


def test_importance_is_for_the_target_at_hand():
    rows = (f"{i % 17},{i % 23},{i % 17 * 1.1 + i % 3},{i % 23 * 1.1 + i % 3}" for i in range(391))
    Path("new.csv").write_text("a,b,p,q\n" + "\n".join(rows))
    lamella("train", "new.csv", "--target", "p,q", "--learner", "linear-svm", "-o", "m.lamella")
    for target, column in ("pa", "qb"):
        assert re.search(rf"95%\s+{column}\s", report("new.csv", "--target", target)[1])


def test_a_few_rows_prove_nothing():
    train("hours", "--learner", "linear-svm")
    write_rows("new.csv", 2, seed=1)
    verdict = report()[0]
    assert "too few to say what to expect" in verdict
    assert "is clearly" not in verdict


def test_a_model_of_noise_is_not_praised():
    train("late", "--learner", "svm", "--gamma", 1e5)
    assert "not clearly better" in report()[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--surface", "kilos"), "two columns"),
        (("--surface", "kilos,carrier"), "needs numbers"),
        (("--target", "kind"), "does not predict"),
        (("-o", "m.lamella"), "is an input"),
    ],
)
def test_a_wrong_call_writes_nothing(options, cause):
    train("late", "--learner", "logistic")
    output = () if "-o" in options else ("-o", "r.html")
    assert cause in lamella("report", "m.lamella", "new.csv", *output, *options, status=2).stderr
    assert not Path("r.html").exists()
