"""The accuracy and time of the general regression net, against pyGRNN."""

import os
from pathlib import Path
from statistics import mean

import pandas as pd
from common import Setup, print_table

# How many of each table's published splits to use. pyGRNN is too slow for more of the large ones.
SPLITS = {"yacht": 5, "energy": 5, "concrete": 5, "wine": 5, "kin8nm": 1, "power": 1}


def compare(setup: Setup, folder: Path, name: str) -> list[str]:
    frame = pd.read_csv(next(folder.glob(f"{name}.csv*")))
    splits = (folder / f"{name}.test-rows.txt").read_text().splitlines()[: SPLITS[name]]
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
        *(name, str(len(splits)), f"{mean(errors):.3g}"),
        (f"{mean(theirs):.3g}" if theirs else "none") + failures,
        *(f"{mean(seconds):.3g}", f"{peer_seconds:.3g}", f"{peer_seconds / mean(seconds):.0f}"),
    ]


def measure(setup: Setup) -> None:
    folder = Path(os.environ.get("LAMELLA_DATA", ""), "uci-uncertainty")
    if not folder.is_dir():
        print("\nSkipped pnn: LAMELLA_DATA names no folder with its data")
        return
    print_table(
        "Test RMSE and seconds to fit, as means over the splits.",
        ["table", "splits", "Lamella", "pyGRNN", "Lamella's s", "pyGRNN's s", "ratio"],
        [compare(setup, folder, name) for name in SPLITS],
    )
