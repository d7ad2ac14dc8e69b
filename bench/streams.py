"""One pass over a long file against Vowpal Wabbit, and the memory that streams take."""

import os
from pathlib import Path

import numpy as np
from common import Setup, Word, best_runs, peak_megabytes, print_table

INDICES = 100_000
ENTRIES = 60
ROWS_AT_ONCE = 20_000


def write_documents(path: Path, megabytes: int, peer_path: Path) -> None:
    """Sparse rows of unit length whose indices follow Zipf's law, labelled by a logistic model."""
    random = np.random.default_rng(0)
    truth = random.normal(0, 3, INDICES + 1)
    with path.open("w") as own, peer_path.open("w") as peer:
        while own.tell() < megabytes * 1e6:
            indices = np.sort((INDICES ** random.uniform(size=(ROWS_AT_ONCE, ENTRIES))).astype(int))
            values = np.log1p(indices) * random.uniform(0.5, 1, indices.shape)
            values[:, 1:] *= indices[:, 1:] != indices[:, :-1]
            values /= np.linalg.norm(values, axis=1, keepdims=True)
            odds = (truth[indices] * values).sum(axis=1) + random.logistic(size=ROWS_AT_ONCE)
            for label, row, sizes in zip(
                np.sign(odds), indices.tolist(), values.tolist(), strict=True
            ):
                pairs = " ".join([f"{i}:{v:.4f}" for i, v in zip(row, sizes, strict=True) if v])
                own.write(f"{label:.0f} {pairs}\n")
                peer.write(f"{label:.0f} | {pairs}\n")


def measure(setup: Setup) -> None:
    data, peer_data = setup.scratch / "data", setup.scratch / "data.vw"
    write_documents(data, 500, peer_data)
    os.sync()  # so that the writing is over
    options: list[Word] = ["--learner", "logistic", "--stream", "-o", setup.model]
    pure: list[Word] = [*options, "--keep-order"]
    own, peer = best_runs(
        setup.command("train", data, *pure),
        [setup.peers / "vw/bin/python", Path(__file__).with_name("vw_pass.py"), peer_data],
        seconds=15,
    )
    loss = setup.lamella("train", data, *pure)["progressive"]["log_loss"]
    print_table(
        f"A pass of logistic regression on {data.stat().st_size / 1e6:.0f} MB, whole process.",
        ["trainer", "seconds", "ratio", "progressive log-loss"],
        [
            ["Lamella", f"{own.seconds:.3g}", "1.0", f"{loss:.4f}"],
            [
                "Vowpal Wabbit",
                f"{peer.seconds:.3g}",
                f"{peer.seconds / own.seconds:.1f}",
                f"{float(peer.printed):.4f}",
            ],
        ],
    )

    with data.open("rb") as file:
        piece = b"".join(file.readlines(200_000_000))
    peer_data.unlink()
    lines = []
    for copies in (1, 10):
        with data.open("wb") as file:
            file.writelines([piece] * copies)
        peaks = (
            peak_megabytes(setup, *setup.command("train", data, *way)) for way in (options, pure)
        )
        lines.append([f"{200 * copies} MB", *(f"{peak:.0f}" for peak in peaks)])
    print_table(
        "Peak resident memory of those rows, in MB.", ["file", "shuffled", "--keep-order"], lines
    )
