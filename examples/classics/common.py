"""What the classic experiments share: calling `lamella`, and printing a spread over seeds."""

import csv
import io
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

HERE = Path(__file__).parent
BUILD = Path(os.environ.get("LAMELLA_BUILD", HERE.parent.parent / "build"))
OUT = Path(os.environ.get("LAMELLA_OUT", BUILD / "classics"))
MODEL = OUT / "model.lamella"
OUT.mkdir(parents=True, exist_ok=True)

# Sigmoid units, the squared error, and a step after each row.
TEXTBOOK = "--learner backprop --activation sigmoid --loss squared --optimizer sgd --batch 1"


def seeds(usual: int) -> range:
    return range(int(os.environ.get("SEEDS", usual)))


def data_folder(what: str) -> Path:
    if len(sys.argv) < 2:
        sys.exit(f"usage: {sys.argv[0]} FOLDER, where the folder holds {what}")
    return Path(sys.argv[1])


def lamella(*words: object) -> str:
    """A string may hold several words, and anything else is one."""
    parts = [word.split() if isinstance(word, str) else [str(word)] for word in words]
    call = [str(BUILD / "lamella"), *(word for part in parts for word in part), "--quiet"]
    return subprocess.run(call, stdout=subprocess.PIPE, text=True, check=True).stdout


def train(data: Path, *options: object) -> Any:
    return json.loads(lamella("train", data, *options, "-o", MODEL, "--json"))


def evaluate(data: Path, *options: object) -> Any:
    return json.loads(lamella("evaluate", MODEL, data, *options, "--json"))


def predict(data: Path, *options: object) -> list[dict[str, str]]:
    text = lamella("predict", MODEL, data, "--verbatim", *options)
    return list(csv.DictReader(io.StringIO(text)))


def report(data: Path, name: str, *options: object) -> None:
    lamella("report", MODEL, data, *options, "-o", OUT / name)
    print(f"The last net's report is in {OUT / name}")


def write(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    with (OUT / name).open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return OUT / name


def show(label: str, values: Sequence[float], form: str = ".1%") -> None:
    spread = f"{min(values):{form}} to {max(values):{form}}"
    print(f"{label:<52}{mean(values):>7{form}}  ({spread} over {len(values)} seeds)")
