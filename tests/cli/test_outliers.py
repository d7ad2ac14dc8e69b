"""What counts as an outlier in training, and as far outside the training range in prediction."""

import csv
import io
import math
import random
from pathlib import Path

import pytest
from conftest import PENGUINS, as_json, lamella


def write(path, rows, header="x,y"):
    Path(path).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


def line(rows=1000, seed=0):
    draw = random.Random(seed)
    return [[x := draw.gauss(0, 1), 3 * x + draw.gauss(0, 0.3)] for _ in range(rows)]


def train(data, *options, learner="linear-svm", target="y"):
    words = ["--target", target, "--learner", learner, *options, "-o", "model.lamella"]
    return [note for note in as_json("train", data, *words)["notes"] if "--outliers" in note]


def rmse(data):
    return as_json("evaluate", "model.lamella", data)["rmse"]


@pytest.mark.parametrize("learner", ["mlp", "backprop", "svm", "linear-svm", "lms"])
def test_a_mass_with_an_extra_zero_is_named_and_not_learned(learner):
    train(PENGUINS, learner=learner, target="body_mass_g")
    clean = rmse(PENGUINS)
    Path("typo.csv").write_text(PENGUINS.read_text().replace(",3750,", ",37500,", 1))
    [note] = train("typo.csv", learner=learner, target="body_mass_g")
    assert "'37500' in typo.csv, line 2" in note
    assert rmse(PENGUINS) < 1.15 * clean


@pytest.mark.parametrize("options", [(), ("--keep-order",)], ids=["shuffled", "in order"])
@pytest.mark.parametrize("column", [0, 1])
def test_a_stream_withstands_a_late_outlier(column, options):
    rows = line(20_000)
    rows[15_000][column] = 1e9
    [note] = train(write("long.csv", rows), "--buffer", 0.05, *options, learner="lms")
    assert "line 15002" in note
    assert rmse(write("test.csv", line(seed=1))) < 0.33


def test_a_few_later_rows_are_judged_by_the_range_of_the_earlier_ones():
    train(write("first.csv", line()), learner="lms")
    write("more.csv", [[1, 3], [1e9, 0], [-1, -3]])
    lamella("train", "more.csv", "--continue", "model.lamella", "-o", "model.lamella")
    assert rmse("first.csv") < 0.33


def test_a_sparse_column_withstands_an_outlier():
    def pairs(path, rows):
        Path(path).write_text("".join(f"{y} 1:{x}\n" for x, y in rows))
        return path

    assert train(pairs("wild.libsvm", [[1e9, 0.5], *line()]), target="label")
    assert rmse(pairs("test.libsvm", line(seed=1))) < 0.33


@pytest.mark.parametrize("learner", ["linear-svm", "lms", "backprop"])
@pytest.mark.parametrize(
    ("rows", "column", "value"), [(1000, 0, 60), (1000, 1, 200), (200, 0, -10), (15, 1, -999)]
)
def test_a_wrong_value_near_a_long_tail_is_told_by_its_residual(rows, column, value, learner):
    def skewed(count, seed):
        return [[math.exp(x), 3 * math.exp(x) + y - 3 * x] for x, y in line(count, seed)]

    table, test = skewed(rows, 0), write("test.csv", skewed(1000, 1))
    del table[7]
    assert train(write("clean.csv", table), learner=learner) == []
    clean = rmse(test)
    table.append([1, 3])
    table[-1][column] = value
    [note] = train(write("wild.csv", table), learner=learner)
    assert f"'{value}' in wild.csv, line {rows + 1}" in note
    assert rmse(test) < 1.15 * clean


def test_an_outlier_can_be_kept():
    data = write("wild.csv", [[1e9, 0], *line()])
    for options in [("--outliers", "keep"), ("--scale", "none")]:
        assert train(data, *options) == []
        assert rmse(write("test.csv", line(seed=1))) > 2.5


@pytest.mark.parametrize("seed", range(5))
def test_a_long_tail_a_rare_flag_and_a_recurring_value_are_data(seed):
    draw = random.Random(seed)
    rows = [
        [draw.lognormvariate(0, 1), int(i == 0), 500 if i % 50 == 1 else draw.random(), y]
        for i, y in enumerate(draw.lognormvariate(0, 1) for _ in range(1000))
    ]
    assert train(write("tails.csv", rows, "tail,flag,recurring,y")) == []


@pytest.mark.parametrize("flags", [(0, 1), ("usual", "holiday")])
def test_rare_huge_targets_that_an_input_explains_are_learned(flags):
    rows = [[x, flags[i < 4], y + 1000 * (i < 4)] for i, (x, y) in enumerate(line())]
    assert train(write("events.csv", rows, "x,event,y"), "--cost", 1000) == []
    assert rmse("events.csv") < 0.5


def test_a_rare_class_keeps_the_outliers_that_tell_it():
    rows = [[x, "usual"] for x, _ in line()] + [[100 + i, "fraud"] for i in range(4)]
    assert train(write("fraud.csv", rows), learner="logistic") == []
    assert as_json("evaluate", "model.lamella", "fraud.csv")["recall"] == 1


@pytest.mark.parametrize("learner", ["mlp", "svm", "linear-svm"])
def test_cells_far_outside_the_training_range_are_counted_and_named(learner):
    rates = [[f"{1 + i % 29}%", 10.5 * (1 + i % 29)] for i in range(200)]
    train(write("rates.csv", rates), learner=learner)
    done = lamella("predict", "model.lamella", write("new.csv", [["31%"], ["500%"], ["60%"]], "x"))
    assert len(list(csv.DictReader(io.StringIO(done.stdout)))) == 3
    assert "column 'x' has 2 cells with a value far outside" in done.stderr
    assert "new.csv, line 3" in done.stderr
    assert lamella("predict", "model.lamella", "rates.csv").stderr == ""
