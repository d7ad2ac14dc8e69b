"""The SVM problems, as plain LIBSVM files."""

import gzip
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from common import FASHION
from numpy.typing import NDArray


def published(name: str) -> bytes:
    content = (Path(os.environ["LAMELLA_DATA"]) / name).read_bytes()
    return gzip.decompress(content) if name.endswith(".gz") else content


def as_libsvm(x: NDArray[np.float64], y: NDArray[np.generic]) -> bytes:
    lines = (
        f"{label} {' '.join(f'{i}:{v:g}' for i, v in enumerate(row.tolist(), 1) if v)}\n"
        for row, label in zip(x, y, strict=True)
    )
    return "".join(lines).encode()


def fashion(rows: int) -> bytes:
    def read(name: str, header: int) -> NDArray[np.uint8]:
        return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8)[header:]

    images = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)
    return as_libsvm(images[:rows] / 255, read("train-labels-idx1-ubyte.gz", 8)[:rows])


def many_classes() -> bytes:
    """26 classes of 600 rows, each of four overlapping clouds in 16 dimensions."""
    random = np.random.default_rng(0)
    y = random.permutation(np.repeat(np.arange(26), 600))
    centres = random.normal(0, 0.3, (26, 1, 16)) + random.normal(0, 0.2, (26, 4, 16))
    x = centres[y, random.integers(0, 4, len(y))] + random.normal(0, 0.3, (len(y), 16))
    return as_libsvm(x, y)


@dataclass(frozen=True)
class Problem:
    """With the RBF kernel."""

    name: str
    content: Callable[[], bytes]
    cost: float
    gamma: float
    regression: bool = False  # then svm-scale prepares the inputs

    @property
    def flags(self) -> list[str]:
        return ["-s", "3" if self.regression else "0", "-c", f"{self.cost}", "-g", f"{self.gamma}"]


A9A = Problem("a9a", partial(published, "a9a/a9a.gz"), 1, 0.05)
MAIN = [
    A9A,
    Problem("ijcnn1", partial(published, "ijcnn1/ijcnn1.gz"), 32, 2),
    Problem("Fashion-MNIST, 10,000", partial(fashion, 10_000), 10, 0.01),
    Problem("money-fx", partial(published, "reuters-money-fx/money-fx.trn.gz"), 8, 1),
]
OTHERS = [
    Problem("heart_scale", partial(published, "heart_scale/heart_scale"), 1, 1 / 13),
    Problem("26 classes of 600", many_classes, 1, 1 / 16),
    Problem("cpusmall, SVR", partial(published, "cpusmall/cpusmall"), 100, 1 / 12, regression=True),
]
LARGE = Problem("Fashion-MNIST, 60,000", partial(fashion, 60_000), 10, 0.01)
