"""The accuracy and time of the general regression net, against pyGRNN."""

import os
from pathlib import Path
from statistics import mean

import pandas as pd
from common import Setup, print_table

# The smaller tables, since pyGRNN's time grows with the square of the rows.
TABLES = ["yacht", "energy", "concrete"]
SPLITS = 5


def compare(setup: Setup, folder: Path, name: str) -> list[str]:
    frame = pd.read_csv(folder / f"{name}.csv")
    splits = (folder / f"{name}.test-rows.txt").read_text().splitlines()[:SPLITS]
    train, test = setup.scratch / "train.csv", setup.scratch / "test.csv"
    errors, seconds, peer = [], [], []
    for split in splits:
        is_test = frame.index.isin([int(row) for row in split.split()])
        frame[~is_test].to_csv(train, index=False)
        frame[is_test].to_csv(test, index=False)
        options = ("--target", "y", "--task", "regression", "--learner", "pnn")
        seconds.append(setup.lamella("train", train, *options, "-o", setup.model)["fit_seconds"])
        errors.append(setup.lamella("evaluate", setup.model, test)["rmse"])
        peer.append(setup.peer("pygrnn", "pygrnn_fit.py", train, test))
    theirs = [each["rmse"] for each in peer if each["rmse"] is not None]
    failures = f" ({len(peer) - len(theirs)} failed)" if len(theirs) < len(peer) else ""
    peer_seconds = mean(each["seconds"] for each in peer)
    return [
        *(name, f"{mean(errors):.3g}"),
        (f"{mean(theirs):.3g}" if theirs else "none") + failures,
        *(f"{mean(seconds):.3g}", f"{peer_seconds:.3g}", f"{peer_seconds / mean(seconds):.0f}"),
    ]


def measure(setup: Setup) -> None:
    folder = Path(os.environ.get("LAMELLA_DATA", ""), "uci-uncertainty")
    if not folder.is_dir():
        print("\nSkipped pnn: LAMELLA_DATA names no folder with its data")
        return
    print_table(
        f"Test RMSE and seconds to fit, as means over the first {SPLITS} splits.",
        ["table", "Lamella", "pyGRNN", "Lamella's s", "pyGRNN's s", "ratio"],
        [compare(setup, folder, name) for name in TABLES],
    )
