"""Where an output goes: open descriptors are appended to, and a replaced file keeps its access."""

import os
import stat
import subprocess
from pathlib import Path

import pytest
from conftest import PENGUINS, as_json, command, lamella

TRAIN = ("train", PENGUINS, "--target", "species", "--learner", "logistic")
PREDICT = ("predict", "m", PENGUINS)
CV = ("cv", *TRAIN[1:])
EARLIER = b"an earlier line\n"


@pytest.fixture(autouse=True)
def model(in_a_new_folder: None) -> None:
    lamella(*TRAIN, "-o", "m")


def in_a_file(*words: object) -> bytes:
    lamella(*words, "-o", "plain")
    return Path("plain").read_bytes()


def appended(*words: object) -> bytes:
    """What a command adds to a log that its standard output is appended to."""
    Path("log").write_bytes(EARLIER)
    with open("log", "ab") as log:
        subprocess.run(command(*words), stdout=log, check=True)
    assert Path("log").read_bytes().startswith(EARLIER)
    return Path("log").read_bytes().removeprefix(EARLIER)


@pytest.mark.parametrize(
    "name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "/proc/thread-self/fd/1", "link"]
)
def test_each_name_of_standard_output_appends(name: str) -> None:
    os.symlink("/dev/stdout", "link")
    assert appended(*PREDICT, "-o", name) == in_a_file(*PREDICT)
    assert Path("link").is_symlink()


@pytest.mark.parametrize(
    "words", [TRAIN, CV, ("report", "m", PENGUINS), ("export", "m", "--format", "onnx")]
)
def test_each_command_appends_its_file_without_the_summary(words: tuple[object, ...]) -> None:
    expected = in_a_file(*words)
    assert appended(*words, "-o", "/dev/stdout") == expected
    piped = subprocess.run(command(*words, "-o", "/dev/stdout"), capture_output=True, check=True)
    assert piped.stdout == expected
    assert piped.stderr


def test_the_log_of_a_search_is_appended_once() -> None:
    words = ("tune", *TRAIN[1:], "--grid", "cost=1,2", "--time-limit", 600)
    assert appended(*words, "--log", "/dev/stdout").count(b"trial,learner,") == 1


@pytest.mark.parametrize("folder", ["/dev/fd", f"/proc/{os.getpid()}/fd"])
def test_another_descriptor_is_written_after_what_it_has(folder: str) -> None:
    with open("log", "wb", buffering=0) as log:
        log.write(EARLIER)
        words = (*PREDICT, "-o", f"{folder}/{log.fileno()}")
        subprocess.run(command(*words), pass_fds=[log.fileno()], check=True)
    assert Path("log").read_bytes() == EARLIER + in_a_file(*PREDICT)


def test_a_descriptor_that_is_open_for_reading_is_not_written() -> None:
    Path("log").write_bytes(EARLIER)
    with open("log", "rb") as log:
        done = subprocess.run(command(*PREDICT, "-o", "/dev/stdin"), stdin=log, check=False)
    assert (done.returncode, Path("log").read_bytes()) == (1, EARLIER)


def test_a_link_to_a_new_file_stays_a_link() -> None:
    os.mkdir("models")
    os.symlink("first", "models/latest")
    lamella(*TRAIN, "-o", "models/latest")
    assert Path("models/latest").is_symlink()
    assert as_json("inspect", "models/first")["learner"] == "logistic"


def test_a_loop_of_links_is_refused() -> None:
    os.symlink("loop", "loop")
    lamella(*PREDICT, "-o", "loop", status=1)
    assert Path("loop").is_symlink()


@pytest.mark.parametrize("words", [TRAIN, PREDICT])
@pytest.mark.parametrize("mode", [0o660, 0o600, 0o777])
def test_a_replaced_file_keeps_its_mode_and_owner(words: tuple[object, ...], mode: int) -> None:
    Path("out").write_bytes(EARLIER)
    os.chmod("out", mode)
    if os.geteuid() == 0:
        os.chown("out", 65534, 1)
    before = os.stat("out")
    subprocess.run(command(*words, "-o", "out"), umask=0o027, check=True)
    after = os.stat("out")
    assert after.st_size > before.st_size
    assert stat.S_IMODE(after.st_mode) == mode
    assert (after.st_uid, after.st_gid) == (before.st_uid, before.st_gid)


def test_a_c_export_refuses_to_compile_where_missing_values_would_be_lost() -> None:
    lamella("export", "m", "-o", "m.c")
    check = ["cc", "-fsyntax-only", "m.c"]
    subprocess.run(check, check=True)
    done = subprocess.run([*check, "-ffast-math"], capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "without -ffast-math" in done.stderr
