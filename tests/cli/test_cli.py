"""The program as a user meets it: its output, its files and its exit status."""

import csv
import gzip
import json
import shlex
import struct
import zlib
from pathlib import Path

import pytest
from conftest import PENGUINS, as_json, interrupt_on_a_terminal, lamella

TRAIN = ("train", PENGUINS, "--target", "species", "--hidden", 16)
ENDLESS = ("--epochs", 10**9, "--patience", 0)


@pytest.fixture
def model():
    lamella(*TRAIN, "-o", "m.lamella")
    return Path("m.lamella")


def test_train_sums_up_and_offers_a_command_that_works():
    done = lamella(*TRAIN, "-o", "my model's.lamella")
    for part in (
        "comma-separated, with a header): 344 rows, 8 columns",
        "classification, 3 classes: Adelie, Chinstrap, Gentoo",
        "344 validation rows",
        "baseline",
        "Stopped  after",
    ):
        assert part in done.stdout
    assert done.stderr == ""
    suggested = done.stdout.split("Next     lamella ")[1].replace("NEW_DATA", str(PENGUINS))
    lamella(*shlex.split(suggested))
    with open("predictions.csv") as answers, PENGUINS.open() as truth:
        pairs = list(zip(csv.DictReader(answers), csv.DictReader(truth), strict=True))
    assert list(pairs[0][0]) == ["prediction", "p_Adelie", "p_Chinstrap", "p_Gentoo"]
    assert sum(answer["prediction"] == row["species"] for answer, row in pairs) > 335


def test_json_has_the_documented_keys():
    trained = as_json(*TRAIN)
    assert (trained["rows"], trained["model"]) == (344, "penguins.lamella")
    assert trained["fit_seconds"] > 0
    assert trained["stop_reason"] in ("epochs", "early_stopping")
    assert trained["validation"]["accuracy"] > 0.9 > trained["validation"]["baseline"]["accuracy"]

    scores = as_json("evaluate", "penguins.lamella", PENGUINS)
    assert scores["accuracy"] == sum(scores["confusion"][k][k] for k in range(3)) / scores["rows"]
    assert {"balanced_accuracy", "log_loss", "auc"} <= scores.keys()

    assert as_json("inspect", "penguins.lamella")["options"]["hidden"] == "16"
    data = as_json("inspect", PENGUINS)
    assert data["rows"] == 344
    assert [column["kind"] for column in data["columns"][1:3]] == ["category", "number"]


def test_several_targets_are_scored_each_and_together():
    targets = ("--target", "body_mass_g", "--target", "bill_depth_mm")
    trained = as_json("train", PENGUINS, *targets, "--hidden", 16, "--validation", 0)
    assert trained["validation"] is None
    scores = as_json("evaluate", "penguins.lamella", PENGUINS)
    assert scores["rows"] == 342
    assert scores["r2"] == pytest.approx(sum(target["r2"] for target in scores["targets"]) / 2)
    assert "RMSE" in lamella("evaluate", "penguins.lamella", PENGUINS).stdout


def test_an_svm_shows_its_support_vectors_and_writes_scores():
    trained = as_json("train", PENGUINS, "--target", "sex", "--learner", "svm", "-o", "m")
    assert (trained["stop_reason"], trained["validation"]) == ("converged", None)
    assert trained["objective"] < 0
    (target,) = as_json("inspect", "m")["targets"]
    assert sum(target["support_vectors_by_class"].values()) == target["support_vectors"]
    assert 0 <= target["gap"] <= 1e-3
    for part in ("rbf kernel", "support vectors", "gap"):
        assert part in lamella("inspect", "m").stdout
    assert lamella("predict", "m", PENGUINS).stdout.startswith("prediction,score_female,score_male")
    assert as_json("evaluate", "m", PENGUINS)["accuracy"] == trained["training"]["accuracy"] > 0.9


def test_a_one_class_svm_needs_no_target():
    lamella("train", PENGUINS, "--learner", "svm", "--one-class", "--nu", 0.2, "-o", "m")
    answers = [line.split(",")[0] for line in lamella("predict", "m", PENGUINS).stdout.split()[1:]]
    share = as_json("evaluate", "m", PENGUINS)["outliers"]
    assert answers.count("outlier") / len(answers) == pytest.approx(share)
    assert 0.15 < share <= 0.2


def test_a_class_can_follow_the_perceptron():
    Path("or.csv").write_text("a,b,y\n0,0,no\n0,1,yes\n1,0,yes\n")
    words = ("train", "or.csv", "--target", "y", "--learner", "perceptron", "--keep-order")
    words += ("--scale", "none", "--initial-weights", "-1,2", "--trace", "steps.csv")
    assert "when an epoch had no mistakes; " in lamella(*words).stdout
    steps = Path("steps.csv").read_text().splitlines()
    assert steps[:3] == ["epoch,line,a,b,bias", "1,2,-1,2,-1", "1,4,0,2,0"]
    assert as_json(*words)["mistakes"] == len(steps) - 1
    assert "strongest for yes" in lamella("inspect", "or.lamella").stdout
    assert as_json("inspect", "or.lamella")["strongest"]["yes"][0].keys() == {"input", "weight"}


def test_a_bad_line_in_a_pipe_costs_only_the_rest():
    rows = "".join(f"{row % 2} {row % 2 + 1}:1\n" for row in range(5000))
    words = ("train", "-", "--learner", "logistic", "--stream", "-o", "m")
    done = lamella(*words, stdin=f"{rows}1 2:\n{rows}".encode(), status=1)
    assert "line 5001" in done.stderr
    assert as_json("inspect", "m")["training_rows"] == 5000
    trained = as_json("train", "-", "--continue", "m", "-o", "m", stdin=rows.encode())
    assert (trained["training_rows"], trained["progressive"]["accuracy"]) == (10_000, 1)


def test_gzipped_standard_input_gives_the_same_model(model):
    lamella("train", "-", *TRAIN[2:], stdin=gzip.compress(PENGUINS.read_bytes()))
    assert Path("model.lamella").read_bytes() == model.read_bytes()
    piped = lamella("predict", model, "-", stdin=PENGUINS.read_bytes())
    assert piped.stdout == lamella("predict", model, PENGUINS).stdout


def test_idx_files_train_and_validate():
    pixels = bytes(value for i in range(40) for value in (i, 255 * (i % 2), 7, 3 * i))
    Path("images").write_bytes(struct.pack(">4B3I", 0, 0, 8, 3, 40, 2, 2) + pixels)
    Path("labels").write_bytes(struct.pack(">4BI", 0, 0, 8, 1, 40) + bytes([4, 9] * 20))
    held_out = ("--validation", "images", "--validation-labels", "labels")
    trained = as_json("train", "images", "--labels", "labels", *held_out, "--hidden", 8)
    assert trained["validation"]["accuracy"] == 1
    assert lamella("predict", "images.lamella", "images").stdout.startswith(
        "prediction,p_4,p_9\n4,"
    )
    assert "--labels" in lamella("train", "images", status=2).stderr


def test_the_model_is_a_safetensors_file_with_a_checksum(model):
    content = model.read_bytes()
    (length,) = struct.unpack("<Q", content[:8])
    header = json.loads(content[8 : 8 + length])
    checksum = header.pop("__metadata__")["crc32"]
    assert zlib.crc32(content.replace(checksum.encode(), b"0" * 8, 1)) == int(checksum, 16)
    spans = sorted(tensor["data_offsets"] for tensor in header.values())
    assert [begin for begin, _ in spans] == [0] + [end for _, end in spans[:-1]]
    assert spans[-1][1] == len(content) - 8 - length
    assert header["net.1.weight"]["shape"][1:] == [3, 16]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ((), 2, "name a command"),
        (("trian",), 2, "did you mean train?"),
        (("train",), 2, "DATA is required"),
        (("train", PENGUINS), 2, "--target"),
        ((*TRAIN, "--epoch", 3), 2, "did you mean --epochs?"),
        ((*TRAIN, "--dropout", 1), 2, "below 1"),
        ((*TRAIN, "--learner", "tree"), 2, "'backprop', 'svm'"),
        ((*TRAIN, "--kernel", "rbf"), 2, "goes with --learner svm"),
        ((*TRAIN, "--momentum", 0.9), 2, "--optimizer sgd"),
        (("predict", "m.lamella", PENGUINS, "--epochs", 3), 2, "no option '--epochs'"),
        (("train", "ragged.csv", "--target", "y", "-o", "ragged.csv"), 2, "is an input"),
        (("predict", "m.lamella", PENGUINS, "-o", "m.lamella"), 2, "is an input"),
        (("predict", "m.lamella", PENGUINS, "-o", "cut.lamella"), 2, "is a model"),
        (("train", "absent.csv", "--target", "y"), 1, "absent.csv: No such file"),
        (("train", ".", "--target", "y"), 1, "a folder with no PNG"),
        (("train", PENGUINS, "--target", "y"), 1, "no column 'y'"),
        (("train", "ragged.csv", "--target", "y", "-o", "m.lamella"), 1, "ragged.csv, line 4"),
        ((*TRAIN, *ENDLESS, "-o", "absent/m"), 1, "cannot write absent/m"),
        (("predict", "m.lamella", "ragged.csv", "-o", "old.csv"), 1, "no column"),
        (("predict", "cut.lamella", PENGUINS), 1, "damaged or cut short"),
        (("inspect", "cut.lamella"), 1, "damaged or cut short"),
        (("predict", PENGUINS, "m.lamella"), 1, "is not a Lamella model"),
        (("predict", "m.lamella", PENGUINS, "-o", "/dev/full"), 1, "No space left"),
    ],
)
def test_a_fault_gets_one_message_and_changes_no_file(model, words, status, message):
    Path("ragged.csv").write_text("x,y\n1,a\n2,b\n3\n")
    Path("old.csv").write_text("earlier answers")
    Path("cut.lamella").write_bytes(model.read_bytes()[:-9])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = lamella(*words, status=status)
    assert done.stderr.startswith("error: ")
    assert done.stderr.count("\n") == 1
    assert message in done.stderr
    assert done.stdout == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_divergence_leaves_the_best_model_beside_an_older_one(model):
    older = model.read_bytes()
    Path("line.csv").write_text("x,y\n1,1.5\n2,2\n3,3\n")
    plain = ("--learner", "backprop", "--hidden", "none", "--optimizer", "sgd", "--scale", "none")
    # Just past the largest stable rate, the loss grows a little in each epoch.
    words = ("train", "line.csv", "--target", "y", *plain, "--learning-rate", 0.4, "-o", model)
    done = lamella(*words, status=1)
    assert "diverged" in done.stderr
    assert "m.lamella.partial" in done.stderr
    assert model.read_bytes() == older
    assert as_json("inspect", "m.lamella.partial")["stop_reason"] == "diverged"


def test_ctrl_c_on_a_terminal_wipes_the_bar_and_keeps_both_models(model):
    older = model.read_bytes()
    shown = interrupt_on_a_terminal((*TRAIN, *ENDLESS, "-o", model), after=b"validation")
    assert b"[....................] epoch" in shown
    assert b"\x1b[Knote: wrote the best model so far to m.lamella.partial" in shown
    assert model.read_bytes() == older
    assert as_json("inspect", "m.lamella.partial")["stop_reason"] == "interrupted"


def test_a_time_limit_is_a_normal_end():
    assert as_json(*TRAIN, *ENDLESS, "--time-limit", 0.1)["stop_reason"] == "time_limit"


def test_names_cannot_control_the_terminal():
    Path("odd.csv").write_text("a\x1b[2J,y\n1,\x1b[0m\n2,b\n")
    done = lamella("train", "odd.csv", "--target", "y", "--hidden", 2)
    assert "a\\x1b[2J" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize("words", [(), ("train",), ("predict",), ("evaluate",), ("inspect",)])
def test_help_has_examples(words):
    assert "Examples:\n  lamella " in lamella(*words, "--help").stdout


def test_version():
    assert lamella("--version").stdout.startswith("lamella 0.")


def test_an_interval_adds_two_columns():
    rows = "".join(f"{i % 50},{i % 50 + i * 37 % 11 / 10}\n" for i in range(300))
    Path("line.csv").write_text("x,y\n" + rows)
    lamella(
        "train", "line.csv", "--target", "y", "--learner", "lms", "--validation", 0.5, "-o", "m"
    )
    header, first, *_ = lamella("predict", "m", "line.csv", "--interval", 0.9).stdout.splitlines()
    assert header == "prediction,lower,upper"
    prediction, lower, upper = map(float, first.split(","))
    assert lower < prediction < upper
    assert 0.8 < upper - lower < 1.3


def test_diagnostics_have_a_severity_a_code_and_an_option():
    rows = "".join(f"{i % 7},{i % 2},{'ab'[i % 2]}\n" for i in range(60))
    Path("leak.csv").write_text(f"x,--time,y\n{rows}3,0,\n")
    done = lamella("train", "leak.csv", "--target", "y", "--learner", "logistic", "--json")
    result = json.loads(done.stdout)
    found = result["diagnostics"]
    assert result["notes"] == [each["message"] for each in found]
    assert done.stderr.splitlines() == [f"{each['severity']}: {each['message']}" for each in found]
    (leak,) = (each for each in found if each["code"] == "target-leak")
    assert (leak["severity"], leak["option"]) == ("warning", "ignore")
    assert leak["message"].startswith("'--time' alone gives")
    (dropped,) = (each for each in found if "target is missing" in each["message"])
    assert (dropped["severity"], dropped["option"]) == ("note", None)
