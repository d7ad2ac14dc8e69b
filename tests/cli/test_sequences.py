"""Sequences with labels, as a recurrent net learns them from a file."""

import csv
import io
import random
from pathlib import Path

import pytest
from conftest import as_json, lamella

CELLS = ["elman", "jordan", "gamma", "gru", "lstm"]
SEQUENCES = ("--target", "y", "--sequence", "id")
SMALL = ("--learner", "gru", "--hidden", 16, "--epochs", 30)


def write(name, rows, header="id,t,x,y"):
    Path(name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return name


def recall(count, seed=0):
    """Random bits, labelled with the one that came five steps before the last."""
    draw = random.Random(seed)
    bits = [[draw.randrange(2) for _ in range(6)] for _ in range(count)]
    return [(f"s{i}", t, x, own[0]) for i, own in enumerate(bits) for t, x in enumerate(own)]


def echo(count, seed=0):
    """Of any length. Each step is labelled with the bit before the last, once there is one."""
    draw = random.Random(seed)
    bits = [[draw.randrange(2) for _ in range(draw.randrange(3, 15))] for _ in range(count)]
    return [
        (f"s{i}", t, x, "ab"[own[t - 2]] if t >= 2 else "")
        for i, own in enumerate(bits)
        for t, x in enumerate(own)
    ]


def train(rows, *options, status=0):
    words = ("train", write("a.csv", rows), *SEQUENCES, "--time", "t", *options, "-o", "m")
    return lamella(*words, status=status)


def predict(rows, *options):
    printed = lamella("predict", "m", write("b.csv", rows), *options).stdout
    return list(csv.DictReader(io.StringIO(printed)))


@pytest.mark.parametrize("cell", CELLS)
def test_each_cell_recalls_what_came_five_steps_before(cell):
    train(recall(400), "--learner", cell, "--hidden", 32)
    scores = as_json("evaluate", "m", write("b.csv", recall(200, seed=1)))
    assert (scores["rows"], scores["accuracy"] > 0.95) == (200, True)


@pytest.mark.parametrize("cell", ["elman", "gamma", "gru", "lstm"])
def test_stacked_layers_with_dropout_recall_it_too(cell):
    said = train(recall(400), "--learner", cell, "--hidden", "24,20", "--dropout", 0.1)
    assert "-24-20-" in said.stdout
    assert as_json("evaluate", "m", write("b.csv", recall(200, seed=1)))["accuracy"] > 0.95


def test_a_search_takes_stacked_layers():
    write("a.csv", recall(60))
    net = ("--learner", "lstm", "--hidden", "8,8", "--epochs", 3)
    grid = ("--grid", "dropout=0.1,0.3", "--folds", 2, "--time-limit", 1000)
    lamella("tune", "a.csv", *SEQUENCES, *net, *grid, "-o", "m")
    assert len(predict(recall(7))) == 7


def test_a_net_without_memory_cannot():
    write("a.csv", [row for row in recall(400) if row[1] == 5])
    trained = as_json("train", "a.csv", "--target", "y", "--ignore", "id", "--learner", "backprop")
    assert trained["validation"]["accuracy"] < 0.65


def test_a_sequence_gets_one_row_whatever_the_order_of_the_file():
    train(recall(60), *SMALL)
    rows = recall(9, seed=1)
    predictions = predict(rows)
    assert [list(row) for row in predictions] == [["id", "prediction", "p_0", "p_1"]] * 9
    assert [row["id"] for row in predictions] == [f"s{i}" for i in range(9)]
    random.Random(0).shuffle(rows)
    assert sorted(predict(rows), key=lambda row: row["id"]) == predictions
    assert list(predict(rows, "--keep", "y")[0])[:2] == ["y", "prediction"]


@pytest.mark.parametrize("step", [0, 5])
def test_a_label_on_just_one_row_is_that_of_its_sequence(step):
    rows = recall(60)
    train(rows, *SMALL)
    expected = predict(rows)
    said = train([(*row[:3], row[3] if row[1] == step else "") for row in rows], *SMALL)
    assert "left out" not in said.stderr
    assert predict(rows) == expected


def test_each_step_gets_a_label_from_the_steps_up_to_it():
    said = train(echo(200), *SMALL)
    assert "with a target for each step" in said.stdout
    rows = echo(50, seed=1)
    predictions = predict(rows)
    assert all(
        row[3] in ("", own["prediction"]) for row, own in zip(rows, predictions, strict=True)
    )
    changed = predict([(i, t, x if t < 4 else 1 - x, y) for i, t, x, y in rows])
    assert [a == b for a, b in zip(predictions, changed, strict=True)] == [
        row[1] < 4 for row in rows
    ]


def test_a_sequence_stays_on_one_side_of_a_split():
    draw = random.Random(0)
    marks = [(i, draw.gauss(0, 1), draw.randrange(2)) for i in range(60)]
    rows = [(i, t, x, y if t else 1 - y) for i, x, y in marks for t in range(10)]
    write("a.csv", rows)
    lamella("cv", "a.csv", *SEQUENCES, *SMALL, "--keep", "id", "-o", "folds.csv")
    with open("folds.csv") as file:
        assert len({(row["id"], row["fold"]) for row in csv.DictReader(file)}) == 60


def test_a_group_may_not_cut_a_sequence():
    write("a.csv", echo(40))
    said = lamella("train", "a.csv", *SEQUENCES, *SMALL, "--group", "t", status=1).stderr
    assert "line 3: the group changes within a sequence" in said


def test_a_step_of_weight_zero_is_still_an_input():
    rows = [(i, t, x * (t == 0), y, int(t == 5)) for i, t, x, y in recall(100)]
    write("a.csv", rows, "id,t,x,y,w")
    trained = as_json("train", "a.csv", *SEQUENCES, *SMALL[:4], "--weight", "w")
    assert trained["validation"]["accuracy"] == 1


def test_the_other_commands_take_sequences():
    rows = [(*row, t * 7 % 5) for t, row in enumerate(recall(150))]
    write("a.csv", rows, "id,t,x,y,noise")
    scores = as_json("cv", "a.csv", *SEQUENCES, *SMALL, "--folds", 2, "--epochs", 150)
    assert (scores["rows"], scores["accuracy"] > 0.9) == (150, True)
    grid = ("--grid", "epochs=1,150", "--hidden", 16, "--folds", 2, "--time-limit", 1000)
    lamella("tune", "a.csv", *SEQUENCES, *grid, "-o", "m")
    assert as_json("inspect", "m")["sequences"]["label_per"] == "sequence"
    assert (
        as_json("evaluate", "m", "a.csv", "--importance")["importance"]["columns"][0]["name"] == "x"
    )
    reasons = lamella("predict", "m", "a.csv", "--explain").stdout.splitlines()
    assert len(reasons) == 151
    lamella("report", "m", "a.csv", "-o", "r.html")
    assert "150 sequences" in Path("r.html").read_text()


def test_a_validation_file_and_a_mixture_count_sequences():
    validation = write("v.csv", recall(20, seed=1))
    mixed = ("--restarts", 2, "--restarts-keep", "mix")
    said = train(recall(60), *SMALL, "--validation", validation, *mixed).stdout
    assert "20 validation sequences" in said
    assert len(predict(recall(7))) == 7


@pytest.mark.parametrize(
    ("label", "options", "kind"),
    [
        (lambda i, t: i % 3, (), "sequences"),
        (lambda i, t: i + 0.5, (), "sequences"),
        (lambda i, t: (i + t) % 3, (), "sequences"),
        (lambda i, t: (i + t) % 3, ("--task", "regression"), "series"),
        (lambda i, t: i + t / 7, (), "series"),
        (lambda i, t: i + t / 7, ("--label-per", "step"), "sequences"),
    ],
)
def test_with_a_time_the_target_shows_whether_to_label_or_to_forecast(label, options, kind):
    rows = [(i, t, i * t % 5, label(i, t)) for i in range(6) for t in range(20)]
    train(rows, *SMALL[:4], "--epochs", 1, *options)
    assert kind in as_json("inspect", "m")


def changed(rows, place, column, value):
    return [(*r[:column], value, *r[column + 1 :]) if i == place else r for i, r in enumerate(rows)]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (changed(recall(40), 8, 3, 7), "line 10: the target changes within a sequence"),
        (changed(recall(40), 8, 0, ""), "line 10: 'id' is blank"),
        (changed(recall(40), 8, 1, ""), "line 10: 't' here gives no sound time"),
        (recall(20) + recall(20, seed=1), "the time comes again within a sequence"),
        (recall(20) + [(i, t + 6, x, y) for i, t, x, y in recall(20, 1)], "comes back here"),
    ],
)
def test_sequences_that_are_not_clear_are_refused(rows, words):
    assert words in train(rows, *SMALL, status=1).stderr


def test_what_does_not_go_with_sequences_is_refused():
    write("a.csv", recall(40))
    for options, words in [
        ((), "give --learner gru"),
        (("--learner", "jordan", "--hidden", "8,8"), "jordan cannot be stacked"),
        (("--learner", "jordan", "--dropout", 0.2), "jordan has no option --dropout"),
        (("--learner", "lstm", "--hidden", "none"), "at least one hidden layer"),
        (("--learner", "lstm", "--activation", "relu"), "lstm has no option --activation"),
        (("--learner", "gru", "--taps", 3), "goes with --learner gamma"),
        (("--learner", "gru", "--select", "filter"), "cannot go with"),
    ]:
        assert words in lamella("train", "a.csv", *SEQUENCES, *options, status=2).stderr
    said = lamella("train", "a.csv", "--target", "y", *SMALL).stderr
    assert "has nothing to remember" in said
