"""cv, tune, selection and explanations, as a person calls them."""

import csv
import io
import statistics
from pathlib import Path

import pytest
from conftest import PENGUINS, as_json, interrupt_on_a_terminal, lamella

SPECIES = (PENGUINS, "--target", "species")
MASS = (PENGUINS, "--target", "body_mass_g")
GRID = (
    "--learner",
    "svm",
    "--grid",
    "cost=0.1..100x10",
    "--grid",
    "gamma=0.01,0.1",
    "--time-limit",
    1000,
)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("target", [SPECIES, MASS])
def test_cv_has_the_keys_of_evaluate(target):
    lamella("train", *target, "--learner", "svm", "-o", "m.lamella")
    scores = as_json("cv", *target, "--learner", "svm", "--folds", 4)
    assert scores.keys() >= as_json("evaluate", "m.lamella", PENGUINS).keys()
    key = "accuracy" if target is SPECIES else "rmse"
    each = [fold[key] for fold in scores["by_fold"]]
    assert len(each) == scores["folds"] == 4
    assert scores["mean"][key] == pytest.approx(statistics.mean(each))
    assert scores["spread"][key] == pytest.approx(statistics.stdev(each))


def test_out_of_fold_predictions_line_up_with_the_file():
    lines = PENGUINS.read_text().splitlines()
    ids = ["id", *(f"{10**18 + 7 * i:020}" for i in range(344))]
    Path("p.csv").write_text("".join(f"{a},{b}\n" for a, b in zip(ids, lines, strict=True)))
    words = ("cv", "p.csv", *MASS[1:], "--learner", "linear-svm", "--ignore", "id")
    scores = as_json(*words, "-o", "out.csv", "--keep", "id,body_mass_g,year")
    assert scores["rmse"] == as_json(*words)["rmse"]
    rows = rows_of(Path("out.csv").read_text())
    assert [row["id"] for row in rows] == ids[1:]
    assert rows[3]["fold"] == rows[3]["prediction"] == ""
    errors = [float(r["prediction"]) - float(r["body_mass_g"]) for r in rows if r["fold"]]
    assert statistics.mean(e * e for e in errors) ** 0.5 == pytest.approx(scores["rmse"])


def test_cv_compares_learners_and_shares_out_their_options():
    words = ("cv", *SPECIES, "--learner", "perceptron,svm", "--learner", "logistic", "--cost", 1e-6)
    scores = as_json(*words, "--repeats", 2, "-o", "out.csv")
    assert [each["learner"] for each in scores["learners"]] == ["perceptron", "svm", "logistic"]
    assert scores["learner"] == "perceptron"
    assert [each["clear"] for each in scores["comparisons"]] == [True, True]
    assert len(rows_of(Path("out.csv").read_text())) == 3 * 2 * 344
    assert "perceptron leads svm by" in lamella(*words).stdout


def test_tune_writes_a_model_and_a_log_and_nothing_else():
    tuned = as_json("tune", *MASS, *GRID, "--log", "trials.csv", "-o", "m.lamella")
    assert sorted(path.name for path in Path().iterdir()) == ["m.lamella", "trials.csv"]
    log = rows_of(Path("trials.csv").read_text())
    assert len(log) == len(tuned["search"]["trials"]) == 8
    (best,) = (row for row in log if row["share"] == "1")
    assert best["options"] == "cost={cost} gamma={gamma}".format(**tuned["options"])
    assert tuned["validation"]["rmse"] < tuned["validation"]["baseline"]["rmse"] / 2
    assert "upper" in lamella("predict", "m.lamella", PENGUINS, "--interval", 0.9).stdout


def test_a_cell_drops_an_option_that_its_kernel_lacks():
    grid = ("--grid", "kernel=rbf,linear", "--grid", "gamma=0.1,1", "--time-limit", 1000)
    trials = as_json("tune", *SPECIES, *grid)["search"]["trials"]
    assert [trial["options"].get("gamma") for trial in trials] == ["0.1", "1", None]
    assert all(trial["folds"] == 5 for trial in trials)


def test_another_search_costs_a_checkpoint_nothing():
    search = ("tune", *SPECIES, *GRID, "--checkpoint", "c")
    lamella(*search)
    assert "went on from the 8 trials" in lamella(*search).stderr
    assert "moved the checkpoint" in lamella(*search, "--seed", 1).stderr
    assert "went on from the 8 trials" in lamella(*search[:-2], "--resume", "c.old").stderr


def test_a_validation_file_scores_the_model_itself():
    lines = PENGUINS.read_text().splitlines(keepends=True)
    Path("a.csv").write_text("".join(lines[::2]))
    Path("b.csv").write_text("".join(lines[:1] + lines[1::2]))
    tuned = as_json("tune", "a.csv", *MASS[1:], *GRID, "--validation", "b.csv")
    assert tuned["validation"]["rmse"] == as_json("evaluate", "a.lamella", "b.csv")["rmse"]
    done = lamella("tune", PENGUINS, *MASS[1:], *GRID, "--validation", "b.csv")
    assert "100% of the held-out rows have the same inputs" in done.stderr


def test_the_same_command_goes_on_after_ctrl_c():
    search = ("tune", *SPECIES, "--learner", "backprop", "--epochs", 20, "--time-limit")
    shown = interrupt_on_a_terminal((*search, 1000), after=rb"[1-9]\d* trial")
    assert b"penguins.lamella.search" in shown
    assert "went on from the" in lamella(*search, 0.5).stderr
    assert not Path("penguins.lamella.search").exists()


def test_a_search_that_fails_leaves_nothing_behind():
    words = ("--learner", "lms", "--grid", "learning-rate=1e9,1e10", "--time-limit", 1000)
    assert "diverged" in lamella("tune", *MASS, *words, status=1).stderr
    assert list(Path().iterdir()) == []


def test_selected_columns_are_all_that_predict_needs():
    done = lamella("train", *MASS, "--learner", "lms", "--select", "forward", "--select-count", 1)
    assert "selected 1 of 7 columns: 'flipper_length_mm'" in done.stderr
    Path("new.csv").write_text("flipper_length_mm\n230\n")
    (row,) = rows_of(
        lamella("predict", "penguins.lamella", "new.csv", "--explain", "--reasons", 2).stdout
    )
    assert (row["reason_1"], row["reason_2"], row["effect_2"]) == ("flipper_length_mm", "", "")
    assert float(row["prediction"]) - float(row["effect_1"]) == pytest.approx(4200, abs=100)
    importance = as_json("evaluate", "penguins.lamella", PENGUINS, "--importance")["importance"]
    assert [column["name"] for column in importance["columns"]] == ["flipper_length_mm"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("cv", "--folds", 1), "at least 2"),
        (("cv", "--folds", "loo", "--repeats", 2), "would be the same"),
        (("cv", "--order-by", "year", "--group", "island"), "goes by time"),
        (("cv", "--keep", "year"), "goes with -o"),
        (("cv", "--learner", "svm,logistic", "--hidden", 4), "has the option 'hidden'"),
        (("cv", "--metric", "rmse"), "needs a regression target"),
        (("cv", "-o", PENGUINS), "is an input"),
        (("tune",), "--time-limit"),
        (("tune", "--time-limit", 9, "--grid", "cost=1,-1"), "--cost takes"),
        (("tune", "--time-limit", 9, "--grid", "kost=1"), "all the options in --grid"),
        (("tune", "--time-limit", 9, "--grid", "cost=1,2", "--cost", 3), "once"),
        (("tune", "--time-limit", 9, "--log", PENGUINS), "is an input"),
        (("train", "--select-count", 2), "goes with --select"),
    ],
)
def test_a_wrong_call_is_told_why(words, cause):
    assert cause in lamella(words[0], *SPECIES, *words[1:], status=2).stderr
    assert list(Path().iterdir()) == []
