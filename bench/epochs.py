"""Seconds an epoch, against PyTorch and against the machine's peak."""

import gzip
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import mean, median

import numpy as np
import pandas as pd
from common import FASHION, THREADS, Setup, Word, fashion, print_table, run

TIED_NET = Path(__file__).parent.parent / "examples" / "classics" / "fashion.net"
ROUNDS = 5
EPOCHS = 5
OWN = {"auto": "Lamella", "f32": "Lamella, f32"}
PEERS = {
    ("openblas", "f32"): "PyTorch, OpenBLAS",
    ("openblas", "bf16"): "PyTorch, bf16",
    ("mkl", "f32"): "PyTorch, MKL",
}


@dataclass(frozen=True)
class Data:
    rows: int
    train: list[Word]  # Lamella's arguments
    test: list[Word]
    arrays: Path  # the same rows, standardised, for PyTorch


@dataclass(frozen=True)
class Workload:
    name: str
    data: Data
    sizes: list[int]
    batch: int

    @property
    def hidden(self) -> str:
        return ",".join(map(str, self.sizes[1:-1]))

    @property
    def gflop(self) -> float:
        """Of an epoch: three products a layer, less the first layer's backward one."""
        weights = [inputs * units for inputs, units in pairwise(self.sizes)]
        return 2 * (3 * sum(weights) - weights[0]) * self.data.rows / 1e9


def fashion_data(scratch: Path) -> Data:
    def read(name: str, header_bytes: int) -> np.ndarray:
        content = gzip.decompress((FASHION / f"{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    parts = ("train", "t10k")
    x, test_x = (read(f"{part}-images-idx3", 16).reshape(-1, 784) for part in parts)
    y, test_y = (read(f"{part}-labels-idx1", 8).astype(np.int64) for part in parts)
    centre, scale = x.mean(), x.std()
    x, test_x = (((pixels - centre) / scale).astype(np.float32) for pixels in (x, test_x))
    np.savez(scratch / "fashion.npz", x=x, y=y, test_x=test_x, test_y=test_y)
    return Data(len(x), fashion("train"), fashion("t10k"), scratch / "fashion.npz")


def table_data(scratch: Path) -> Data:
    """Sixteen normal columns, labelled by a random net with some noise."""
    rows, test_rows = 40_000, 10_000
    random = np.random.default_rng(0)
    x = random.standard_normal((rows + test_rows, 16), np.float32)
    score = np.tanh(x @ random.standard_normal((16, 32)) / 2) @ random.standard_normal(32)
    y = (score + random.standard_normal(len(x)) / 2 > 0).astype(np.int64)
    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    train, test, arrays = scratch / "train.csv", scratch / "test.csv", scratch / "table.npz"
    table[:rows].to_csv(train, index=False)
    table[rows:].to_csv(test, index=False)
    np.savez(arrays, x=x[:rows], y=y[:rows], test_x=x[rows:], test_y=y[rows:])
    return Data(rows, [train, "--target", "y"], [test], arrays)


def time_lamella(
    setup: Setup, data: Data, options: Sequence[Word], seed: int, precision: str
) -> dict[str, float]:
    trained = setup.lamella(
        *("train", *data.train, "-o", setup.model, "--learner", "backprop", *options),
        *("--validation", 0, "--seed", seed, "--precision", precision),
    )
    accuracy = setup.lamella("evaluate", setup.model, *data.test)["accuracy"]
    return {"seconds": trained["fit_seconds"] / trained["epochs"], "accuracy": accuracy}


def measure(setup: Setup) -> None:
    table = table_data(setup.scratch)
    workloads = [
        Workload("wide", fashion_data(setup.scratch), [784, 256, 256, 10], 256),
        Workload("tabular", table, [16, 256, 256, 256, 2], 256),
        Workload("small", table, [16, 64, 64, 2], 32),
    ]
    # The trainers take turns, so that a slow spell of the machine falls on them all.
    results: dict[tuple[str, str], list[dict[str, float]]] = {}
    peak = 0.0
    versions = {}
    for seed in range(ROUNDS):
        peak = max(peak, float(run(setup.build / "bench" / "peak", THREADS)))
        for work in workloads:
            for precision, trainer in OWN.items():
                options = ("--hidden", work.hidden, "--batch", work.batch, "--epochs", EPOCHS)
                result = time_lamella(setup, work.data, options, seed, precision)
                results.setdefault((work.name, trainer), []).append(result)
            for (blas, precision), trainer in PEERS.items():
                arguments = (work.data.arrays, work.hidden, work.batch, EPOCHS, seed, precision)
                result = setup.peer(blas, "torch_epochs.py", *arguments)
                results.setdefault((work.name, trainer), []).append(result)
                versions[blas] = result["version"]

    rows = []
    for work in workloads:
        own = [result["seconds"] for result in results[work.name, "Lamella"]]
        for trainer in [*OWN.values(), *PEERS.values()]:
            seconds = [result["seconds"] for result in results[work.name, trainer]]
            accuracy = mean(result["accuracy"] for result in results[work.name, trainer])
            rate = work.gflop / min(seconds)
            rows.append(
                [
                    work.name,
                    trainer,
                    f"{min(seconds):.4f} ({median(seconds):.4f})",
                    f"{min(seconds) / min(own):.1f} ({median(seconds) / median(own):.1f})",
                    f"{rate:.0f}",
                    f"{rate / peak:.0%}",
                    f"{accuracy:.4f}",
                ]
            )
    builds = ", ".join(f"{version} with {blas}" for blas, version in versions.items())
    print_table(
        f"An epoch: best (median) of {ROUNDS}. Peak {peak:.0f} GFLOP/s. PyTorch {builds}.",
        ["workload", "trainer", "seconds", "over Lamella's", "GFLOP/s", "of f32 peak", "accuracy"],
        rows,
    )


def measure_tied(setup: Setup) -> None:
    data = fashion_data(setup.scratch)
    batch, epochs, rounds = 128, 2, 3
    results: dict[str, list[dict[str, float]]] = {}
    for seed in range(rounds):
        for precision, trainer in OWN.items():
            options = ("--net", TIED_NET, "--batch", batch, "--epochs", epochs)
            result = time_lamella(setup, data, options, seed, precision)
            results.setdefault(trainer, []).append(result)
        for (blas, precision), trainer in PEERS.items():
            result = setup.peer(
                blas, "torch_windows.py", data.arrays, batch, epochs, seed, precision
            )
            results.setdefault(trainer, []).append(result)

    own = min(result["seconds"] for result in results["Lamella"])
    rows = []
    for trainer, runs in results.items():
        best = min(result["seconds"] for result in runs)
        accuracy = mean(result["accuracy"] for result in runs)
        rows.append([trainer, f"{best:.2f}", f"{best / own:.1f}", f"{accuracy:.4f}"])
    print_table(
        f"An epoch of a convolutional net: best of {rounds}.",
        ["trainer", "seconds", "over Lamella's", "accuracy"],
        rows,
    )
