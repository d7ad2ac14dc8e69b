"""The accuracy and time of the general regression net, against pyGRNN."""

from itertools import islice
from statistics import mean

from common import Setup, data_path, print_table
from tables import uci_splits

# The smaller tables, since pyGRNN's time grows with the square of the rows.
TABLES = ["yacht", "energy", "concrete"]
SPLITS = 5


def compare(setup: Setup, name: str) -> list[str]:
    errors, seconds, peer = [], [], []
    for table in islice(uci_splits(data_path("uci-uncertainty"), name), SPLITS):
        train, test = table.write(setup.scratch)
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
    print_table(
        f"Test RMSE and seconds to fit, as means over the first {SPLITS} splits.",
        ["table", "Lamella", "pyGRNN", "Lamella's s", "pyGRNN's s", "ratio"],
        [compare(setup, name) for name in TABLES],
    )
