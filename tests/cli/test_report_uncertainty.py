"""What the report says of predicted distributions, and of decision rules and their costs."""

import csv
import io
import itertools
import random
import re
from pathlib import Path
from statistics import mean

import pytest
from conftest import as_json, lamella
from pages import HOSTILE, report, train, write_rows

COVERAGE = "Coverage by size of prediction"
WIDTH = "Width by size of prediction"
LINEAR = ("--learner", "lms", "--validation", 0.3)
NET = ("--learner", "backprop", "--hidden", 8, "--epochs", 60, "--learning-rate", 0.01)


def funnel(x, draw):
    return 10 * x + draw.gauss(0, 0.2 + x)


def count(x, draw):
    arrivals = itertools.accumulate(draw.expovariate(0.1 + 2 * x) for _ in itertools.count())
    return next(i for i, time in enumerate(arrivals) if time > 1)


def claim(x, draw):
    return draw.expovariate(1 / (1 + x)) if draw.random() < 0.2 + 0.3 * x else 0


def write(name, rows, target, seed=1, **others):
    draw = random.Random(seed)
    columns = {"x": lambda x, _: x, "y": target} | others
    xs = [draw.random() for _ in range(rows)]
    lines = [",".join(str(of(x, draw)) for of in columns.values()) for x in xs]
    Path(name).write_text("\n".join([",".join(columns), *lines]) + "\n")


def fit(target, *options, rows=6000):
    write("old.csv", rows, target, seed=0)
    write("new.csv", 2000, target)
    lamella("train", "old.csv", "--target", "y", *options, "-o", "m.lamella")


def predicted(*options):
    text = lamella("predict", "m.lamella", "new.csv", "--verbatim", *options).stdout
    return list(csv.DictReader(io.StringIO(text)))


def points(chart, series=0):
    return chart["series"][series]["points"]


def heights(chart, series=0):
    return [y for _, y in points(chart, series)]


def miscalibration(charts):
    return max(abs(level - share) for level, share in points(charts["Calibration"]))


def card(text, label):
    return float(re.search(rf"{label}\s+(-?[\d.]+)", text.partition(" Decisions ")[2] or text)[1])


def test_the_figures_are_those_of_evaluate_and_predict():
    fit(funnel, *LINEAR)
    scores = as_json("evaluate", "m.lamella", "new.csv")
    _, text, charts = report()
    assert f"holds {scores['coverage']:.1%} of the actual values" in text
    assert re.search(rf"CRPS\s+{scores['crps']:.3g}\s+lower", text)
    assert re.search(rf"Log-likelihood\s+{scores['log_likelihood']:.3g}\s", text)
    assert "from every scored row, 2,000 in all." in text
    assert "Those rows flatter them" in text
    assert "not a fair test" not in text
    assert "not a fair test" in report("old.csv")[1]

    rows = predicted("--keep", "y", "--interval", 0.9, "--quantiles", 0.25)
    rows = [{name: float(cell) for name, cell in row.items()} for row in rows]
    rows.sort(key=lambda row: row["prediction"])
    fifths = [rows[i : i + 400] for i in range(0, 2000, 400)]
    covered = [mean(r["lower"] <= r["y"] <= r["upper"] for r in fifth) for fifth in fifths]
    widths = [mean(r["upper"] - r["lower"] for r in fifth) for fifth in fifths]
    assert heights(charts[COVERAGE]) == pytest.approx(covered)
    assert heights(charts[WIDTH]) == pytest.approx(widths, rel=1e-4)
    below = mean(r["y"] <= r["q_0.25"] for r in rows)
    assert dict(points(charts["Calibration"]))[0.25] == pytest.approx(below)
    assert miscalibration(charts) < 0.06


@pytest.mark.parametrize(("noise", "finding"), [(3, "too narrow"), (0.2, "wider than these")])
def test_intervals_of_the_wrong_size_are_called_so(noise, finding):
    fit(funnel, *LINEAR)
    write("new.csv", 2000, lambda x, draw: 10 * x + noise * draw.gauss(0, 0.2 + x))
    _, text, charts = report()
    assert f"The intervals are {finding}" in text
    assert "clearly off in 5 of the 5 groups" in text
    assert miscalibration(charts) > 0.15


@pytest.mark.parametrize(
    ("target", "options"),
    [(count, (*NET, "--distribution", "poisson")), (claim, LINEAR)],
)
def test_point_masses_do_not_make_a_right_model_look_wrong(target, options):
    fit(target, *options)
    _, text, charts = report()
    assert miscalibration(charts) < 0.05
    assert "of the rows lie on a point mass" in text
    assert "since it includes its ends" in text
    assert "The intervals are" not in text
    assert min(heights(charts[COVERAGE], 1)) > 0.925
    assert heights(charts[COVERAGE]) == pytest.approx(heights(charts[COVERAGE], 1), abs=0.05)
    assert ("without calibration" in text) == (target is count)

    write("new.csv", 2000, lambda x, draw: target(x, draw) + target(x, draw))
    assert miscalibration(report()[2]) > 0.15


def test_values_that_the_model_rules_out_are_counted():
    fit(claim, *LINEAR)
    assert "rules out" not in report()[1]
    write("new.csv", 2000, lambda x, draw: -1 if x < 0.5 else claim(x, draw))
    share = Path("new.csv").read_text().count(",-1\n") / 2000
    assert f"{share:.1%} of the rows have a value that the model rules out" in report()[1]


def test_a_weight_counts_as_copies_but_not_as_evidence():
    fit(funnel, *LINEAR)
    write("new.csv", 500, funnel, w=lambda x, _: 1 + 3 * (x > 0.5))
    header, *lines = Path("new.csv").read_text().splitlines()
    copies = [line for line in lines for _ in range(int(line[-1]))]
    Path("copies.csv").write_text("\n".join([header, *copies]))
    _, text, weighted = report("new.csv", "--weight", "w")
    copied = report("copies.csv")[2]
    assert "500 in all, by their weights" in text
    for title in ("Calibration", COVERAGE, WIDTH):
        assert heights(weighted[title]) == pytest.approx(heights(copied[title]))
    bands = [heights(charts[COVERAGE], 2) for charts in (weighted, copied)]
    assert bands[0][5] - bands[0][4] > 1.5 * (bands[1][5] - bands[1][4])

    write("new.csv", 500, funnel, w=lambda x, _: 1e6 if x > 0.99 else 1)
    _, text, charts = report("new.csv", "--weight", "w")
    assert re.search(r"whose weights make them worth \d, are too few", text)
    assert "Calibration" not in charts


@pytest.mark.parametrize(("rows", "drawn"), [(1, 0), (19, 0), (20, 1), (99, 1), (100, 3)], ids=str)
def test_few_rows_get_fewer_charts(rows, drawn):
    fit(funnel, *LINEAR)
    write("new.csv", rows, funnel)
    _, text, charts = report()
    assert len(charts.keys() & {"Calibration", COVERAGE, WIDTH}) == drawn
    assert ("are too few to show" in text) == (drawn < 3)


def test_equal_predictions_stay_in_one_group():
    fit(funnel, *LINEAR)
    write("new.csv", 600, lambda x, draw: funnel(round(x), draw), x=lambda x, _: round(x))
    _, text, charts = report()
    assert [x for x, _ in points(charts[COVERAGE])] == pytest.approx([0, 10], abs=0.3)
    assert "Too many rows have the same prediction" in text


def test_the_validation_file_gets_a_caveat_though_it_is_not_recognised():
    fit(funnel, "--learner", "linear-svm", "--validation", "new.csv")
    verdict, text, _ = report()
    assert "no sign that these rows were seen" in verdict
    assert "use neither the training file nor the validation file" in text


def test_a_model_without_distributions_says_why():
    fit(funnel, "--learner", "lms", "--validation", 0)
    _, text, charts = report()
    assert "no intervals or quantiles to check" in text
    assert "Calibration" not in charts
    fit(funnel, *NET, "--distribution", "normal", "--validation", 0, rows=500)
    assert "not calibrated, for want of held-out rows" in report()[1]


def test_the_intervals_are_those_of_the_target_at_hand():
    for name, seed in (("old.csv", 0), ("new.csv", 1)):
        write(name, 2000, funnel, seed, z=lambda x, draw: 100 * funnel(x, draw))
    lamella("train", "old.csv", "--target", "y,z", *LINEAR, "-o", "m.lamella")
    y, z = (mean(heights(report("new.csv", "--target", name)[2][WIDTH])) for name in "yz")
    assert z / y == pytest.approx(100, rel=0.2)


def test_costs_get_their_rule_and_the_expected_cost_of_evaluate():
    write_rows("new.csv", 400, seed=1)
    train("late", "--learner", "logistic")
    assert "Decisions" not in report()[1]
    likeliest = predicted("--keep", "late")
    train("late", "--learner", "logistic", "--costs", f"{HOSTILE}:no=9")
    scores = as_json("evaluate", "m.lamella", "new.csv")
    _, text, charts = report()
    assert f"least expected cost, which is '{HOSTILE}' at a probability of 0.1 or more" in text
    assert f"clearly better than always guessing '{HOSTILE}', the cheapest" in text
    assert HOSTILE not in Path("r.html").read_text()
    assert card(text, "Expected cost") == pytest.approx(scores["expected_cost"], rel=5e-3)
    assert card(text, "Baseline") == pytest.approx(scores["baseline"]["expected_cost"], rel=5e-3)
    plain = mean(
        (r["late"] != r["prediction"]) * (1 if r["late"] == "no" else 9) for r in likeliest
    )
    assert card(text, "Without the rule") == pytest.approx(plain, rel=5e-3)
    curve = dict(points(charts["Cost by threshold"]))
    assert [curve[0.1], curve[0.5]] == pytest.approx([scores["expected_cost"], plain])
    assert points(charts["Cost by threshold"], 1) == [pytest.approx([0.1, curve[0.1]])]


def test_a_threshold_is_priced_by_the_costs_that_it_implies():
    write_rows("new.csv", 400, seed=1)
    train("late", "--learner", "logistic", "--threshold", "no=0.2")
    text = report()[1]
    assert "predicts 'no' at a probability of 0.2 or more" in text
    assert "1 for wrongly predicting 'no', and 4 for missing it" in text
    assert "was tuned" not in text
    rows = predicted("--keep", "late")
    cost = mean((r["late"] != r["prediction"]) * (4 if r["late"] == "no" else 1) for r in rows)
    assert card(text, "Expected cost") == pytest.approx(cost, rel=5e-3)
    train("late", "--learner", "logistic", "--threshold-for", "f1", "--validation", 0.3)
    assert "tuned on the rows that training held out" in report()[1]


def test_costs_of_many_classes_leave_out_an_unknown_one():
    write_rows("new.csv", 400, seed=1)
    Path("new.csv").write_text(Path("new.csv").read_text().replace(",b,", ",z,"))
    train("kind", "--learner", "logistic", "--costs", "e:d=7,a:a=-1")
    scores = as_json("evaluate", "m.lamella", "new.csv")
    _, text, charts = report()
    assert card(text, "Expected cost") == pytest.approx(scores["expected_cost"], rel=5e-3)
    assert "have no cost, and are left out" in text
    assert re.search(r"\se\s+d\s+7\s", text)
    assert "Cost by threshold" not in charts
