"""What a search gains on the nine tables, and how fast it walks a grid of SVMs."""

import io
import itertools
import re
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from statistics import geometric_mean

import numpy as np
import pandas as pd
from accuracy import tables, write
from common import THREADS, Setup, Word, print_table, run
from numpy.typing import NDArray
from svm_problems import A9A
from tables import Table

SECONDS = 120
COSTS = [2.0**power for power in range(-5, 16, 2)]
GAMMAS = [2.0**power for power in range(-15, 4, 2)]


def row_losses(setup: Setup, table: Table, test: Word) -> NDArray[np.float64]:
    """Each test row's error, squared for a quantity."""
    printed = run(*setup.command("predict", setup.model, test, "--keep", "y", "--verbatim"))
    rows = pd.read_csv(io.StringIO(printed))
    if table.regression:
        return np.asarray((rows["prediction"] - rows["y"]) ** 2, float)
    return np.asarray(rows["prediction"] != rows["y"], float)


def compare_with_defaults(setup: Setup, some: Iterable[Table], seconds: int) -> None:
    lines, ratios = [], []
    for table in some:
        task, train, test = write(setup, table)
        words = (train, "--target", "y", "--task", task, "-o", setup.model)
        setup.lamella("train", *words)
        usual, usual_scores = (
            row_losses(setup, table, test),
            setup.lamella("evaluate", setup.model, test),
        )
        start = time.perf_counter()
        search = setup.lamella("tune", *words, "--time-limit", seconds)["search"]
        taken = time.perf_counter() - start
        tuned, scores = row_losses(setup, table, test), setup.lamella("evaluate", setup.model, test)

        errors = [each.mean() ** (0.5 if table.regression else 1) for each in (usual, tuned)]
        ratios.append(errors[1] / errors[0])
        paired = (tuned - usual).mean() / (tuned - usual).std(ddof=1) * len(tuned) ** 0.5
        shares = pd.DataFrame(search["trials"]).groupby("learner")["share"].sum()
        lines.append(
            [
                table.name,
                *(f"{error:.5g}" for error in errors),
                f"{ratios[-1]:.3f}",
                f"{paired:+.1f}",
                "" if table.regression else f"{scores['log_loss'] / usual_scores['log_loss']:.3f}",
                f"{taken:.1f}",
                str(len(search["trials"])),
                ", ".join(f"{name} {share:.0%}" for name, share in shares.items() if share > 0),
            ]
        )
    lines.append(["geometric mean", "", "", f"{geometric_mean(ratios):.3f}", *[""] * 5])
    header = [
        "table",
        "default",
        "tuned",
        "ratio",
        "standard errors",
        "log-loss ratio",
        "seconds",
        "trials",
        "mixture",
    ]
    print_table(f"Test error after tune --time-limit {seconds}.", header, lines)


def measure_tuning(setup: Setup) -> None:
    compare_with_defaults(setup, tables(), SECONDS)


def measure_grid(setup: Setup) -> None:
    data = setup.scratch / "a9a"
    data.write_bytes(b"".join(A9A.content().splitlines(keepends=True)[:5000]))

    def libsvm(cell: tuple[float, float]) -> float:
        program = setup.peers / "libsvm" / "bin" / "svm-train"
        flags = ("-q", "-v", 5, "-m", 2000, "-c", f"{cell[0]}", "-g", f"{cell[1]}")
        return float(re.findall(r"Accuracy = ([\d.]+)%", run(program, *flags, data))[0]) / 100

    # The slowest go first, so that both cores stay busy to the end.
    cells = list(itertools.product(reversed(COSTS), GAMMAS))
    start = time.perf_counter()
    with ThreadPoolExecutor(THREADS) as pool:
        accuracies = dict(zip(cells, pool.map(libsvm, cells), strict=True))
    peer = time.perf_counter() - start

    def line(name: str, seconds: float, cell: tuple[float, float]) -> list[str]:
        powers = ", ".join(f"2^{np.log2(value):.0f}" for value in cell)
        return [name, f"{seconds:.1f}", f"{peer / seconds:.1f}", powers, f"{accuracies[cell]:.4f}"]

    lines = [line("LIBSVM", peer, max(cells, key=accuracies.__getitem__))]
    grid = [
        f"--grid={name}={','.join(map(str, values))}"
        for name, values in (("cost", COSTS), ("gamma", GAMMAS))
    ]
    for name, drop in (("tune", "yes"), ("tune --drop no", "no")):
        words: list[Word] = [data, *grid, "--folds", 5, "--validation", 0, "--drop", drop]
        start = time.perf_counter()
        tuned = setup.lamella("tune", *words, "--time-limit", 3600, "-o", setup.model)
        chosen = float(tuned["options"]["cost"]), float(tuned["options"]["gamma"])
        lines.append(line(name, time.perf_counter() - start, chosen))
    header = ["search", "seconds", "speed", "C, gamma", "LIBSVM's accuracy there"]
    print_table("An 11 by 10 grid on 5 folds of 5,000 rows of a9a.", header, lines)
