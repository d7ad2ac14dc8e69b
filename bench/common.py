"""What the benchmarks share: where things are, how to run them, and how to print a table."""

import json
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

THREADS = 2
FASHION = Path("/usr/share/datasets/fashion-mnist")

Word = str | int | Path


def run(*words: Word) -> str:
    """Returns a program's output. Variables that would hold a BLAS library back are cleared."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("OPENBLAS_", "MKL_"))}
    return subprocess.run(
        [str(word) for word in words],
        env=inherited | {"OMP_NUM_THREADS": str(THREADS)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout


@dataclass(frozen=True)
class Timed:
    seconds: float
    printed: str


def best_runs(*commands: Sequence[Word], seconds: float = 8) -> list[Timed]:
    """Runs the programs in turn, each until it has had so many seconds or 300 runs."""
    runs: list[list[Timed]] = [[] for _ in commands]
    for _ in range(300):
        for words, done in zip(commands, runs, strict=True):
            if sum(each.seconds for each in done) < seconds:
                start = time.perf_counter()
                printed = run(*words)
                done.append(Timed(time.perf_counter() - start, printed))
    return [min(done, key=lambda each: each.seconds) for done in runs]


@dataclass(frozen=True)
class Setup:
    build: Path
    peers: Path
    scratch: Path

    @property
    def model(self) -> Path:
        return self.scratch / "model.lamella"

    def command(self, *words: Word) -> list[Word]:
        return [self.build / "lamella", *words, "--quiet", "--threads", THREADS]

    def lamella(self, *words: Word) -> Any:
        return json.loads(run(*self.command(*words, "--json")))

    def peer(self, name: str, script: str, *words: Word) -> Any:
        python = self.peers / name / "bin" / "python"
        return json.loads(run(python, Path(__file__).with_name(script), *words))


def peak_megabytes(setup: Setup, *words: Word) -> float:
    """A program's peak resident memory."""
    report = setup.scratch / "time.txt"
    run("/usr/bin/time", "--format=%M", f"--output={report}", *words)
    return int(report.read_text()) * 1024 / 1e6


def data_path(name: str) -> Path:
    """The folder of a public data set."""
    folder = Path(os.environ.get("LAMELLA_DATA") or "unset", name)
    if not folder.is_dir():
        raise SystemExit(f"This needs LAMELLA_DATA, and there is no folder {folder}.")
    return folder


def fashion(part: str) -> list[Word]:
    """The arguments that name Fashion-MNIST's `train` or `t10k` part."""
    images = FASHION / f"{part}-images-idx3-ubyte.gz"
    return [images, "--labels", FASHION / f"{part}-labels-idx1-ubyte.gz"]


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(len(row[i]) for row in [header, *rows]) for i in range(len(header))]
    print(f"\n{title}\n")
    for row in [header, ["-" * width for width in widths], *rows]:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(f"| {' | '.join(cells)} |", flush=True)
