"""svm-train, svm-predict and svm-scale, on problems small enough to solve by hand.

test_against_libsvm.py holds them to the real programs."""

import gzip
import random
import re
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, interrupt_on_a_terminal, lamella

LINE = "-1 1:-4\n-1 1:-1\n+1 1:1\n+1 1:3\n"
LINE_MODEL = """svm_type c_svc
kernel_type linear
nr_class 2
total_sv 2
rho 0
label 1 -1
nr_sv 1 1
SV
0.5 1:1 \n-0.5 1:-1 \n"""


@pytest.fixture(autouse=True)
def line(in_a_new_folder):
    Path("line").write_text(LINE)


def clouds(rows, classes, spread):
    draw = random.Random(0).gauss
    lines = (f"{i % classes} 1:{draw(i % classes, spread)} 2:{draw(0, 1)}\n" for i in range(rows))
    Path("clouds").write_text("".join(lines))


def test_trains_and_predicts():
    printed = lamella("svm-train", "-t", 0, "line").stdout
    assert printed.endswith(
        "nu = 0.250000\nobj = -0.500000, rho = 0.000000\nnSV = 2, nBSV = 0\nTotal nSV = 2\n"
    )
    assert Path("line.model").read_text() == LINE_MODEL
    Path("new").write_text("1 1:0.5 9:7\n1 1:-0.5\n-1 1:-2\n")
    printed = lamella("svm-predict", "new", "line.model", "answers").stdout
    assert printed == "Accuracy = 66.6667% (2/3) (classification)\n"
    assert Path("answers").read_text() == "1\n-1\n-1\n"


@pytest.mark.parametrize(
    "content",
    [
        LINE.replace("\n", "\r\n").encode(),
        LINE.replace(" ", "\t").rstrip().encode("utf-8-sig"),
        (LINE.replace("\n", " # a note\n") + "\n").encode(),
        gzip.compress(LINE.encode()),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_model(content):
    Path("saved").write_bytes(content)
    lamella("svm-train", "-t", 0, "saved", "m")
    assert Path("m").read_text() == LINE_MODEL


def test_a_huge_index_costs_nothing():
    Path("wide").write_text(LINE.replace("1:", "3000000000:"))
    lamella("svm-train", "-t", 0, "wide", "m")
    assert Path("m").read_text() == LINE_MODEL.replace("1:", "3000000000:")
    assert "(4/4)" in lamella("svm-predict", "wide", "m", "answers").stdout


def test_a_precomputed_kernel_names_its_support_vectors_by_serial():
    x = [-4, -1, 1, 3]
    cells = [" ".join(f"{j}:{a * b}" for j, b in enumerate(x, 1)) for a in x]
    Path("k").write_text("".join(f"{i // 2} 0:{i + 1} {row}\n" for i, row in enumerate(cells)))
    lamella("svm-train", "-t", 4, "k", "m")
    assert Path("m").read_text().endswith("SV\n0.5 0:2 \n-0.5 0:3 \n")
    assert "(4/4)" in lamella("svm-predict", "k", "m", "answers").stdout


def test_many_classes_with_probabilities_on_any_number_of_threads():
    clouds(200, 4, 0.15)
    printed = lamella("svm-train", "--threads", 1, "-b", 1, "clouds", "one").stdout
    assert len(re.findall("^obj = .*, rho = ", printed, re.MULTILINE)) == 6 * (1 + 5)
    assert lamella("svm-train", "--threads", 3, "-b", 1, "clouds", "three").stdout == printed
    assert Path("one").read_text() == Path("three").read_text()
    lamella("svm-predict", "-b", 1, "clouds", "one", "answers")
    heading, *rows = map(str.split, Path("answers").read_text().splitlines())
    assert heading == ["labels", "0", "1", "2", "3"]
    assert all(sum(map(float, row[1:])) == pytest.approx(1, abs=1e-5) for row in rows)
    assert sum(int(row[0]) == i % 4 for i, row in enumerate(rows)) > 195


def test_cross_validation_prints_its_score_and_writes_no_model():
    clouds(20, 2, 0.01)
    printed = lamella("svm-train", "-q", "-t", 0, "-c", 100, "-v", 5, "clouds").stdout
    assert printed == "Cross Validation Accuracy = 100%\n"
    printed = lamella("svm-train", "-q", "-s", 3, "-v", 2, "line").stdout
    assert re.fullmatch(r"Cross .* error = \S+\nCross .* coefficient = \S+\n", printed)
    assert not Path("line.model").exists()


def test_scales_and_restores():
    Path("raw").write_text("1 1:2 2:5\n2 2:5 3:4\n3 1:4 2:5 3:1\n")
    scaled = lamella("svm-scale", "-s", "ranges", "raw").stdout
    assert scaled == "1 3:-1 \n2 1:-1 3:1 \n3 1:1 3:-0.5 \n"
    assert Path("ranges").read_text() == "x\n-1 1\n1 0 4\n3 0 4\n"
    Path("new").write_text("7 1:8 3:2\n")
    assert lamella("svm-scale", "-r", "ranges", "new").stdout == "7 1:3 \n"


def test_a_link_of_that_name_is_the_program():
    Path("svm-train").symlink_to(BUILD / "lamella")
    subprocess.run(["./svm-train", "-q", "-t", "0", "line"], check=True)
    assert Path("line.model").read_text() == LINE_MODEL


def test_a_fault_on_one_thread_is_not_hidden_by_the_others():
    clouds(3000, 5, 1)
    Path("clouds").write_text(Path("clouds").read_text() + "2 1:1e100\n")
    done = lamella("svm-train", "--threads", 2, "-b", 1, "-t", 1, "clouds", status=1)
    assert "overflow" in done.stderr


def test_a_stall_is_no_success():
    clouds(100, 2, 1)
    done = lamella("svm-train", "-e", 1e-30, "clouds")
    assert "did not converge" in done.stderr
    assert "optimization finished" not in done.stdout


def test_ctrl_c_keeps_the_best_model_beside_an_older_one():
    clouds(30_000, 2, 1)
    Path("m").write_text(LINE_MODEL)
    interrupt_on_a_terminal(("svm-train", "-c", 1e9, "-g", 30, "clouds", "m"), after=b"gap")
    assert Path("m").read_text() == LINE_MODEL
    assert "Accuracy" in lamella("svm-predict", "line", "m.partial", "answers").stdout


@pytest.mark.parametrize(
    ("words", "content", "status", "message"),
    [
        ("svm-train bad m", "1 1:1\n2 4:\n", 1, "bad, line 2"),
        ("svm-train bad m", "1 1:1\n2 4:.\n", 1, "bad, line 2"),
        ("svm-train bad m", "1 1:1\n2 4:1 4:2\n", 1, "bad, line 2"),
        ("svm-train bad m", "1 1:nan\n2 4:1\n", 1, "bad, line 1"),
        ("svm-train bad m", "1.5 1:1\n2 4:1\n", 1, "-s 3"),
        ("svm-train bad m", "", 1, "no rows"),
        ("svm-train -t 4 bad m", "1 0:9 1:1\n", 1, "bad, line 1"),
        ("svm-train -s 1 -n 0.9 bad m", "1 1:1\n2 1:2\n2 1:3\n", 1, "nu is infeasible"),
        ("svm-train -t 1 -d 99 bad m", "1 1:1e9\n2 1:2\n", 1, "overflow"),
        ("svm-train -c 0 line m", "", 2, "C <= 0"),
        ("svm-train -c one line m", "", 2, "needs a number"),
        ("svm-train -z 1 line m", "", 2, "no option -z"),
        ("svm-train line m -c 2", "", 2, "options come first"),
        ("svm-train line line", "", 2, "is an input"),
        ("svm-predict -b 1 line m old", "", 1, "-b 1"),
        ("svm-predict line bad old", LINE_MODEL[:-11], 1, "should have 2 support vectors"),
        ("svm-predict line bad old", LINE_MODEL[:-7], 1, "cut short"),
        ("svm-predict line bad old", LINE_MODEL.replace("sv 2", "sv 2000000000"), 1, "bad"),
        ("svm-predict m line old", "", 1, "line"),
        ("svm-predict bad m old", "1 1:1\n2 x\n", 1, "bad, line 2"),
        ("svm-scale -l 1 -u 0 line", "", 2, "lower"),
        ("svm-scale -r bad line", "x\n-1\n", 1, "bad"),
    ],
)
def test_a_fault_gets_one_message_and_changes_no_file(words, content, status, message):
    Path("bad").write_text(content)
    Path("m").write_text(LINE_MODEL)
    Path("old").write_text("earlier answers")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = lamella(*words.split(), status=status)
    assert re.fullmatch(f"error: .*{re.escape(message)}.*\n", done.stderr)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
