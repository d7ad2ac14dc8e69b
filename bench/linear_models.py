"""Logistic regression and the linear SVM against LIBLINEAR, and their accuracy on raw text."""

import io
import json
import struct
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from common import Setup, Word, best_runs, print_table
from numpy.typing import NDArray
from sklearn.datasets import load_svmlight_file
from svm_problems import published

SETS = {
    "sector": "sector/sector.scale.gz",
    "a9a": "a9a/a9a.gz",
    "ijcnn1": "ijcnn1/ijcnn1.gz",
    "money-fx": "reuters-money-fx/money-fx.trn.gz",
}
SOLVERS = {"linear-svm": [1, 2], "logistic": [7, 0]}  # LIBLINEAR's dual and primal ones

Weights = NDArray[np.float64]  # inputs x units, without a bias


def own_weights(path: Path, inputs: int) -> Weights:
    content = path.read_bytes()
    (length,) = struct.unpack("<Q", content[:8])
    header = json.loads(content[8 : 8 + length])

    def tensor(name: str, kind: str) -> NDArray[np.generic]:
        begin, end = header[name]["data_offsets"]
        return np.frombuffer(content[8 + length :][begin:end], kind).reshape(header[name]["shape"])

    saved = tensor("linear.0.weight", "<f4")
    weights = np.zeros((inputs, saved.shape[1]))
    weights[tensor("input.0.indices", "<u4").astype(int) - 1] = saved
    return weights


def peer_weights(path: Path) -> Weights:
    """With the units in Lamella's order."""
    head, body = path.read_text().split("\nw\n")
    labels = np.array(head.split("label")[1].splitlines()[0].split(), float)
    weights = np.loadtxt(io.StringIO(body), ndmin=2)
    if len(labels) == 2:
        return weights if labels[0] > labels[1] else -weights
    return weights[:, labels.argsort()]


def contest(setup: Setup, data: Path, learner: str) -> tuple[float, list[str]]:
    """Against the faster of LIBLINEAR's solvers, and the lower of their objectives."""
    x, y = load_svmlight_file(data, zero_based=False)
    classes = np.unique(y)
    signs = np.where(y[:, None] == (classes[1:] if len(classes) == 2 else classes), 1, -1)

    def objective(w: Weights) -> float:
        margins = signs * (x @ w)
        squared = learner == "linear-svm"
        losses = np.maximum(0, 1 - margins) ** 2 if squared else np.logaddexp(0, -margins)
        return float((w * w).sum() / 2 + losses.sum())

    options: list[Word] = ["--learner", learner, "--scale", "none", "--bias", 0]
    if learner == "logistic":
        options += ["--multi-class", "ovr"]
    models = {solver: setup.scratch / f"peer{solver}" for solver in SOLVERS[learner]}
    rivals: list[list[Word]] = [
        ["liblinear-train", "-q", "-s", solver, data, path] for solver, path in models.items()
    ]
    own, *peers = best_runs(setup.command("train", data, *options, "-o", setup.model), *rivals)
    least = min(objective(peer_weights(path)) for path in models.values())
    excess = objective(own_weights(setup.model, x.shape[1])) / least - 1
    ratio = min(peer.seconds for peer in peers) / own.seconds
    return ratio, [
        *(f"{run.seconds:.3g}" for run in [own, *peers]),
        f"{ratio:.1f}",
        f"{excess:+.3%}",
    ]


def text_accuracy(setup: Setup, rows: list[str]) -> str:
    train, test = setup.scratch / "train", setup.scratch / "test"
    train.write_text("".join(row for i, row in enumerate(rows) if i % 4 != 3))
    test.write_text("".join(rows[3::4]))
    setup.lamella("train", train, "--target", 1, "--learner", "linear-svm", "-o", setup.model)
    return f"{setup.lamella('evaluate', setup.model, test)['accuracy']:.2%}"


def measure(setup: Setup) -> None:
    data = setup.scratch / "data"
    ratios, lines = [], []
    for name, file in SETS.items():
        data.write_bytes(published(file))
        for learner in SOLVERS:
            ratio, cells = contest(setup, data, learner)
            ratios.append(ratio)
            lines.append([name, learner, *cells])
    lines.append(["geometric mean", "", "", "", "", f"{geometric_mean(ratios):.1f}", ""])
    print_table(
        "Seconds to train, as a whole process. The objective is over LIBLINEAR's lower one.",
        ["set", "learner", "Lamella", "LIBLINEAR, dual", "primal", "ratio", "objective"],
        lines,
    )
    texts = {"sms-spam": "sms-spam/SMSSpamCollection", "ag-news": "ag-news/test.csv.gz"}
    print_table(
        "Accuracy of linear-svm on raw text, on every fourth row.",
        ["set", "accuracy"],
        [
            [name, text_accuracy(setup, list(io.StringIO(published(file).decode())))]
            for name, file in texts.items()
        ],
    )
