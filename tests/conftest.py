import json
import os
import subprocess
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


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
