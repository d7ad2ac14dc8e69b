import contextlib
import json
import os
import pty
import re
import signal
import subprocess
from array import array
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("LAMELLA_BUILD", ROOT / "build"))
PENGUINS = ROOT / "examples" / "penguins.csv"


def command(*words):
    return [str(word) for word in (BUILD / "lamella", *words)]


def lamella(*words, status=0, stdin=None):
    done = subprocess.run(command(*words), input=stdin, capture_output=True, check=False)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status, done.stderr
    return done


def as_json(*words, **options):
    return json.loads(lamella(*words, "--json", **options).stdout)


def tensor(model, name):
    """The values of a model file's tensor of floats, as a flat list."""
    saved = Path(model).read_bytes()
    start = 8 + int.from_bytes(saved[:8], "little")
    entry = json.loads(saved[8:start])[name]
    begin, end = entry["data_offsets"]
    return list(array({"F32": "f", "F64": "d"}[entry["dtype"]], saved[start + begin : start + end]))


def interrupt_on_a_terminal(words, after):
    """Presses Ctrl-C once the terminal matches `after`, and returns all that it showed."""
    screen, terminal = pty.openpty()
    with subprocess.Popen(command(*words), stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while not re.search(after, shown):
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        # A terminal hands over its output in pieces, and fails the read after the last one.
        with contextlib.suppress(OSError):
            while piece := os.read(screen, 1000):
                shown += piece
        assert process.wait() == 130
    os.close(screen)
    return shown


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
