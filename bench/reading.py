"""The time to read a numeric CSV file, against pandas."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
from common import THREADS, Setup, print_table

ROUNDS = 5


def write_numbers(path: Path, rows: int, columns: int, digits: int) -> None:
    """Normal numbers, and a last column `y` that holds two classes."""
    x = np.random.default_rng(0).standard_normal((rows, columns - 1))
    header = ",".join([*(f"x{i}" for i in range(columns - 1)), "y"])
    table = np.column_stack([x, x[:, 0] * x[:, 1] > 0])
    np.savetxt(path, table, f"%.{digits}g", ",", header=header, comments="")


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(setup: Setup) -> None:
    pyarrow.set_cpu_count(THREADS)
    path = setup.scratch / "numbers.csv"
    lines = []
    for rows, columns, digits in [(1_000_000, 20, 6), (500_000, 20, 17), (20_000, 1000, 4)]:
        write_numbers(path, rows, columns, digits)
        readers: list[Callable[[], object]] = [
            partial(setup.lamella, "inspect", path),
            partial(pd.read_csv, path),
            partial(pd.read_csv, path, engine="pyarrow"),
        ]
        rounds = [[seconds_of(reader) for reader in readers] for _ in range(ROUNDS)]
        own, *peers = np.min(rounds, axis=0)
        name = f"{rows} x {columns}, {digits} digits, {path.stat().st_size / 1e6:.0f} MB"
        lines.append([name, f"{own:.3f}", *(f"{peer:.3f} ({peer / own:.1f})" for peer in peers)])
    print_table(
        f"Seconds to read (over Lamella's): best of {ROUNDS}. pandas {pd.__version__}.",
        ["table", "Lamella", "pandas", "pandas with pyarrow"],
        lines,
    )
