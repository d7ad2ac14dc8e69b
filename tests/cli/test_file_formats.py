"""Compression, encodings and LIBSVM files: nothing is cut off or misread in silence."""

import gzip
import random
from pathlib import Path

import pytest
from conftest import as_json, lamella

DRAW = random.Random(0)
ROWS = "".join(f"{DRAW.random()},{DRAW.random()}\n" for _ in range(5000)).encode()
FIRST, SECOND = gzip.compress(b"a,b\n" + ROWS), gzip.compress(ROWS)


def test_every_member_of_a_gzip_file_is_read():
    whole = FIRST + gzip.compress(b"") + SECOND + bytes(100)
    assert as_json("inspect", "-", stdin=whole)["rows"] == 10_000


@pytest.mark.parametrize(
    "rest",
    [
        ROWS,
        b"\x1e" + SECOND[1:],
        b"\x1f\x8c" + SECOND[2:],
        b"\0" + SECOND[1:],
        b"\x1f",
        SECOND[:-1],
    ],
    ids=["plain", "first byte", "second byte", "zeroed byte", "one byte", "cut"],
)
def test_anything_else_after_a_gzip_member_is_an_error(rest):
    Path("data").write_bytes(FIRST + rest)
    assert "damaged" in lamella("inspect", "data", status=1).stderr
    assert "damaged" in lamella("inspect", "-", stdin=FIRST + rest, status=1).stderr


@pytest.mark.parametrize(
    ("encoding", "classes"), [("windows-1255", ["כן", "לא"]), ("windows-1258", ["ba", "hai"])]
)
def test_the_last_letter_of_a_file_is_kept(encoding, classes):
    lines = ["x,y", *(f"{i},{classes[i % 2]}" for i in range(10))]
    Path("data").write_bytes("\n".join(lines).encode(encoding))
    options = ("--target", "y", "--learner", "perceptron", "--encoding", encoding)
    assert as_json("train", "data", *options)["targets"][0]["classes"] == classes


@pytest.mark.parametrize("start", ["", "3 1:1 2:2\n", "3,4\n", " 2:1 3:1\n"])
def test_a_libsvm_file_with_several_labels_is_named(start):
    Path("data").write_text(start + "1,2 1:0.5 2:1\n2,3 1:1 2:0.5\n")
    assert "multi-label LIBSVM" in lamella("inspect", "data", status=1).stderr


@pytest.mark.parametrize(
    ("cell", "kind"),
    [
        ("2024-01-07T{0:02}", "date"),
        ("2024-W{0:02}-7", "date"),
        ("2024-{0:02}-07 01:00 {2}", "date"),
        ("2024-01-07 {0:02}:00-05:00", "date"),
        ("{0:02}:00-{1:02}:00", "category"),
        ("2024-01-07 {0:02}:00-{1:02}:00", "category"),
    ],
)
def test_a_column_of_times_is_told_from_one_of_ranges(cell, kind):
    cells = [cell.format(i, i + 1, "BST" if 3 < i < 11 else "GMT") for i in range(1, 13)]
    Path("data").write_text("when,y\n" + "".join(f"{cell},1\n" for cell in cells * 5))
    assert as_json("inspect", "data")["columns"][0]["kind"] == kind
