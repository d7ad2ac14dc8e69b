"""Seconds per epoch of each recurrent cell against PyTorch, and as a series grows longer."""

from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd
from common import THREADS, Setup, peak_megabytes, print_table
from epochs import PEERS

ROUNDS = 3
EPOCHS = 5
SEQUENCES, STEPS, INPUTS = 4000, 50, 8
CELLS = ("elman", "gru", "lstm")
WORKLOADS = [(cell, units, batch) for units, batch in ((32, 32), (128, 64)) for cell in CELLS]
# The settings that PyTorch trains with in torch_epochs.py.
PLAIN_ADAM = (
    *("--optimizer", "adam", "--learning-rate", "0.001", "--beta2", "0.999"),
    *("--schedule", "constant", "--averaging", 0, "--clip", 0, "--validation", 0),
)


def write_sequences(scratch: Path) -> Path:
    """Normal inputs. The class is the sign of a fading sum over all the steps, with some noise."""
    random = np.random.default_rng(0)
    x = random.standard_normal((2 * SEQUENCES, STEPS, INPUTS), np.float32)
    score = np.tanh(x @ random.standard_normal(INPUTS) / 2) @ 0.95 ** np.arange(STEPS)[::-1]
    y = (score + random.standard_normal(len(x)) / 4 > 0).astype(np.int64)
    table = pd.DataFrame(x.reshape(-1, INPUTS)).add_prefix("x")
    table = table.assign(id=np.repeat(np.arange(len(x)), STEPS), y=np.repeat(y, STEPS))
    table[: SEQUENCES * STEPS].to_csv(scratch / "train.csv", index=False)
    table[SEQUENCES * STEPS :].to_csv(scratch / "test.csv", index=False)
    arrays = scratch / "sequences.npz"
    np.savez(arrays, x=x[:SEQUENCES], y=y[:SEQUENCES], test_x=x[SEQUENCES:], test_y=y[SEQUENCES:])
    return arrays


def time_lamella(setup: Setup, cell: str, units: int, batch: int, seed: int) -> dict[str, float]:
    trained = setup.lamella(
        *("train", setup.scratch / "train.csv", "--target", "y", "--sequence", "id", *PLAIN_ADAM),
        *("--learner", cell, "--hidden", units, "--batch", batch, "--epochs", EPOCHS),
        *("--seed", seed, "-o", setup.model),
    )
    accuracy = setup.lamella("evaluate", setup.model, setup.scratch / "test.csv")["accuracy"]
    return {"seconds": trained["fit_seconds"] / trained["epochs"], "accuracy": accuracy}


def measure(setup: Setup) -> None:
    arrays = write_sequences(setup.scratch)
    peers = {(*build, THREADS): name for build, name in PEERS.items()}
    peers["openblas", "f32", 1] = "PyTorch, one thread"
    peers["openblas", "bf16", 1] = "PyTorch, bf16, one thread"
    rows = []
    for cell, units, batch in WORKLOADS:
        results: dict[str, list[dict[str, float]]] = {}
        for seed in range(ROUNDS):
            results.setdefault("Lamella", []).append(time_lamella(setup, cell, units, batch, seed))
            for (blas, precision, threads), name in peers.items():
                arguments = (arrays, cell, units, batch, EPOCHS, seed, precision, threads)
                results.setdefault(name, []).append(setup.peer(blas, "torch_cells.py", *arguments))
        seconds = {name: min(run["seconds"] for run in runs) for name, runs in results.items()}
        best = min(peers.values(), key=seconds.__getitem__)
        rows.append(
            [
                f"{cell}, {units} units, batch {batch}",
                f"{seconds['Lamella']:.4f}",
                f"{seconds[best]:.3f} ({best.removeprefix('PyTorch, ')})",
                f"{seconds[best] / seconds['Lamella']:.1f}",
                *(f"{mean(run['accuracy'] for run in results[n]):.4f}" for n in ("Lamella", best)),
            ]
        )
    print_table(
        f"An epoch of {SEQUENCES} sequences of {STEPS} steps: best of {ROUNDS}.",
        ["workload", "Lamella", "PyTorch's best", "ratio", "accuracy", "PyTorch's"],
        rows,
    )
    measure_growth(setup)


def measure_growth(setup: Setup) -> None:
    path = setup.scratch / "series.csv"
    options = ("--learner", "gru", "--hidden", 32, "--epochs", 3, "-o", setup.model)
    train = ("train", path, "--time", "t", "--target", "y", *options)
    rows = []
    for steps in (10_000, 100_000, 1_000_000):
        t = np.arange(steps)
        y = np.sin(t / 7) + np.random.default_rng(0).normal(0, 0.1, steps)
        pd.DataFrame({"t": t, "y": y}).to_csv(path, index=False)
        seconds = min(setup.lamella(*train)["fit_seconds"] for _ in range(ROUNDS)) / 3
        peak = peak_megabytes(setup, *setup.command(*train))
        rows.append([f"{steps:,}", f"{seconds:.4f}", f"{1e6 * seconds / steps:.2f}", f"{peak:.0f}"])
    print_table(
        "A gru of 32 units on one series.",
        ["steps", "seconds an epoch", "microseconds a step", "peak MB"],
        rows,
    )
