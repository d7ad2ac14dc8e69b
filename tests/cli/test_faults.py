"""Whatever befalls a run, no file is damaged; and what is past a limit is refused at once."""

import contextlib
import os
import pty
import resource
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, PENGUINS, as_json, command, lamella

TRAIN = ("train", PENGUINS, "--target", "species")
LEARNERS = ["mlp", "backprop", "svm", "linear-svm", "logistic", "perceptron", "winnow", "lms"]
LEARNERS += ["gru"]  # which stands for the recurrent nets
SANITIZED = b"__asan_init" in (BUILD / "lamella").read_bytes()


def limited(limit, size, *words):
    def cap():
        resource.setrlimit(limit, (size, size))

    return subprocess.run(
        command(*words), preexec_fn=cap, capture_output=True, text=True, check=False
    )


def brief(learner):
    return ("--learner", learner, *(() if learner == "svm" else ("--epochs", 3)))


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_disk_that_fills_in_mid_write_leaves_the_earlier_files(learner):
    lamella(*TRAIN, *brief(learner), "-o", "m")
    Path("answers").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for words in (
        (*TRAIN, *brief(learner), "-o", "m"),
        ("predict", "m", PENGUINS, "-o", "answers"),
    ):
        done = limited(resource.RLIMIT_FSIZE, 1000, *words)
        assert (done.returncode, "cannot write" in done.stderr) == (1, True)
        assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_kill_in_mid_write_leaves_the_earlier_answers_and_no_litter():
    lamella(*TRAIN, *brief("svm"), "-o", "m")
    Path("answers").write_text("earlier")
    header, rows = PENGUINS.read_bytes().split(b"\n", 1)
    with subprocess.Popen(
        command("predict", "m", "-", "-o", "answers"), stdin=subprocess.PIPE
    ) as process:
        process.stdin.write(header + b"\n" + rows * 1000)
        process.kill()
    assert Path("answers").read_text() == "earlier"
    assert sorted(os.listdir()) == ["answers", "m"]


def test_a_killed_run_resumes_to_the_unbroken_model():
    words = (*TRAIN, "--learner", "backprop", "--epochs", 1500, "--patience", 0, "--hidden", 8)
    with subprocess.Popen(command(*words, "--checkpoint", "c", "-o", "killed")) as process:
        while not Path("c").exists() and process.poll() is None:
            pass
        process.kill()
    lamella(*words, "--resume", "c", "-o", "resumed")
    lamella(*words, "-o", "unbroken")
    assert Path("resumed").read_bytes() == Path("unbroken").read_bytes()


def test_closed_pipes_cost_no_model():
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run(
        command(*TRAIN, *brief("svm"), "-o", "m"), stdout=writer, stderr=writer, check=False
    )
    assert as_json("inspect", "m")["learner"] == "svm"
    done = subprocess.run(
        command("predict", "m", PENGUINS), stdout=writer, stderr=subprocess.PIPE, check=False
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


@pytest.mark.parametrize(
    "words",
    [
        ("-o", "link"),
        ("-o", "hard"),
        ("--checkpoint", "./data"),
        ("--checkpoint", "m", "-o", "./m"),
        ("--resume", "other", "-o", "other"),
        ("--validation", "other", "-o", "other"),
        ("--checkpoint", "other"),
        ("--learner", "lms", "--trace", "link"),
        ("--learner", "svm", "--checkpoint", "c"),
    ],
)
def test_no_output_replaces_an_input(words):
    for name in ("data", "other"):
        Path(name).write_bytes(PENGUINS.read_bytes())
    os.symlink("data", "link")
    os.link("data", "hard")
    lamella("train", "data", "--target", "species", *words, status=2)
    assert {path.read_bytes() for path in Path().iterdir()} == {PENGUINS.read_bytes()}


@pytest.mark.parametrize(
    "words", [("predict", "m", "odd", "--keep", "x"), ("inspect", "m", "--json")]
)
def test_no_control_character_reaches_a_terminal(words):
    Path("odd").write_text("x,y\n\x1b[2J,\x9b0m\x07\nb,b\n")
    lamella("train", "odd", "--target", "y", "--learner", "svm", "-o", "m")
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(command(*words), stdout=terminal), contextlib.suppress(OSError):
        os.close(terminal)
        while piece := os.read(screen, 1000):
            shown += piece
    os.close(screen)
    assert "0m" in shown.decode()
    assert not set(shown.decode()) & set("\x1b\x9b\x07")


def write_sparse(start, size):
    with open("data", "wb") as file:
        file.write(start)
        file.truncate(size)


def many_levels():
    rows = (f"{row % 5000},x{row % 120_000}\n" for row in range(360_000))
    Path("data").write_text("y,level\n" + "".join(rows))


ON_DATA = ("train", "data", "--target", "y")
IDX = struct.pack(">4B3I", 0, 0, 8, 3, 1_000_000, 28, 28)
MODEL = struct.pack("<Q", 99) + b'{"__metadata__":'


@pytest.mark.skipif(SANITIZED, reason="a sanitizer reserves more than the cap")
@pytest.mark.parametrize(
    ("prepare", "words", "message"),
    [
        (lambda: Path("data").write_bytes(b"x" * 70_000_000), ON_DATA, "limit of 64 MB"),
        (lambda: Path("data").write_bytes(b"1," * 30_000_000), ON_DATA, "250000 columns"),
        (lambda: Path("data").write_bytes(b'a,y\n1,"' + b"2,3\n" * 40_000_000), ON_DATA, "quote"),
        (lambda: write_sparse(IDX, 784_000_016), ("inspect", "data"), "MB of memory"),
        (lambda: write_sparse(MODEL, 17 * 10**9), ("inspect", "data"), "limit of 16 GB"),
        (lambda: write_sparse(MODEL, 10**9), ("inspect", "data"), "MB of memory"),
        (lambda: None, (*TRAIN, "--hidden", "3000,3000"), "MB of memory"),
        (lambda: None, (*TRAIN, "--hidden", "20000,20000"), "the limit is"),
        (many_levels, (*ON_DATA, "--task", "classification", "--learner", "lms"), "MB of memory"),
        (
            many_levels,
            (*ON_DATA, "--task", "classification", "--learner", "logistic"),
            "MB of memory",
        ),
        (many_levels, (*ON_DATA, "--task", "classification"), "MB of memory"),
        (many_levels, (*ON_DATA, "--task", "classification", "--learner", "svm"), "at most 1000"),
    ],
)
def test_too_much_is_refused_under_a_cap_of_a_gigabyte(prepare, words, message):
    prepare()
    done = limited(resource.RLIMIT_AS, 10**9, *words, "--threads", 2)
    Path("data").unlink(missing_ok=True)
    assert done.returncode == 1
    assert message in done.stderr
