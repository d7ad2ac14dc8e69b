"""How time and memory grow with ten times the rows or the columns."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from common import Setup, Word, peak_megabytes, print_table
from reading import write_numbers

ROWS = 100_000
COLUMNS = 20
ROUNDS = 3


def write_table(path: Path, rows: int, columns: int) -> None:
    """Copies of 100,000 rows, which are quicker to write."""
    write_numbers(path, ROWS, columns, 4)
    header, body = path.read_bytes().split(b"\n", 1)
    with path.open("wb") as file:
        file.writelines([header, b"\n", *[body] * (rows // ROWS)])


def costs(setup: Setup, path: Path) -> dict[str, tuple[float, float]]:
    """Seconds at best, and megabytes."""

    def of_process(*words: Word) -> tuple[float, float]:
        start = time.perf_counter()
        peak = peak_megabytes(setup, *setup.command(*words))
        return time.perf_counter() - start, peak

    def of_epoch() -> tuple[float, float]:
        net: list[Word] = [
            "--members",
            2,
            "--hidden",
            "128,128,128",
            "--embedding",
            4,
            "--epochs",
            1,
        ]
        return of_process("train", path, "--target", "y", *net, "-o", setup.model)

    jobs: dict[str, Callable[[], tuple[float, float]]] = {
        "reading": lambda: of_process("inspect", path),
        "training for an epoch": of_epoch,
        "prediction": lambda: of_process("predict", setup.model, path, "-o", os.devnull),
    }
    return {name: min(job() for _ in range(ROUNDS)) for name, job in jobs.items()}


def measure(setup: Setup) -> None:
    path = setup.scratch / "numbers.csv"
    results = []
    for rows, columns in ((10 * ROWS, COLUMNS), (ROWS, 10 * COLUMNS), (ROWS, COLUMNS)):
        write_table(path, rows, columns)
        results.append(costs(setup, path))
    *larger, base = results
    lines = [
        [
            job,
            f"{seconds:.3f} s, {megabytes:.0f} MB",
            *(f"{each[job][0] / seconds:.1f}, {each[job][1] / megabytes:.1f}" for each in larger),
        ]
        for job, (seconds, megabytes) in base.items()
    ]
    header = ["whole process", f"{ROWS} x {COLUMNS}", "10 x rows", "10 x columns"]
    print_table("Time and peak memory, and how many times they grow.", header, lines)

    write_table(path, 10_000_000, COLUMNS)
    peak = peak_megabytes(setup, *setup.command("predict", setup.model, path, "-o", os.devnull))
    print_table("Prediction on ten million such rows.", ["peak MB"], [[f"{peak:.0f}"]])
