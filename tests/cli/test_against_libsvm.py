"""Against real LIBSVM, whose programs lie beside this Python. `make check-libsvm` runs it."""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from conftest import lamella

C_SVC, NU_SVC, ONE_CLASS, EPSILON_SVR, NU_SVR = range(5)
KERNELS = ["linear", "polynomial", "rbf", "sigmoid", "precomputed"]
ROWS = 600  # more than one block of the solver
EPSILON = 0.1
MODELS = ["own", "peer"]


def libsvm(program, *words, timeout=None):
    words = [Path(sys.executable).with_name(program), *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, check=True, timeout=timeout)


def both(program, flags):
    """What each prints, with WHO in the flags standing for its name."""
    return (
        lamella(program, *shlex.split(flags.replace("WHO", "own"))).stdout,
        libsvm(program, *shlex.split(flags.replace("WHO", "peer"))).stdout,
    )


def sample(rows, seed, classes=2, scaled=True):
    """Overlapping classes or, with none, a noisy quantity."""
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (rows, 6)) * (random.uniform(size=(rows, 6)) < 0.8)
    y = x[:, 0] + x[:, 1] * x[:, 2] + np.sin(2 * x[:, 3]) / 2 + random.normal(0, 0.2, rows)
    if classes:
        y = np.digitize(y, np.linspace(-1.5, 1.5, classes + 1)[1:-1])
    if not scaled:
        x = x * [1, 3, 10, 30, 0.1, 2] + [0, 5, 0, 20, 0, 0]
    return x.round(4), y.round(4)


def write(name, x, y, first_index=1):
    with open(name, "w") as file:
        for row, label in zip(x.tolist(), y.tolist(), strict=True):
            entries = enumerate(row, first_index)
            print(label, *(f"{i}:{v}" for i, v in entries if v or first_index == 0), file=file)


def gram(kernel, gamma, a, b):
    if kernel in ("rbf", "precomputed"):
        return np.exp(-gamma * ((a[:, None] - b[None]) ** 2).sum(axis=2))
    dots = a @ b.T
    return {
        "linear": dots,
        "polynomial": (gamma * dots + 0.5) ** 3,
        "sigmoid": np.tanh(gamma * dots + 0.5),
    }[kernel]


@dataclass
class Dual:
    """A problem with one boundary, in signed coefficients, worked out apart from both programs."""

    kind: int
    setting: float
    x: np.ndarray
    y: np.ndarray
    matrix: np.ndarray

    def read(self, model):
        """Each row's coefficient, with nu-SVC's division by its margin undone."""
        head, lines = Path(model).read_text().split("\nSV\n")
        rows = {tuple(row): i for i, row in enumerate(self.x.tolist())}
        b = np.zeros(len(self.y))
        for coefficient, *pairs in map(str.split, lines.splitlines()):
            entries = {int(i): float(v) for i, v in (pair.split(":") for pair in pairs)}
            key = tuple(entries.get(i, 0) for i in range(1, 7))
            b[int(entries[0]) - 1 if "precomputed" in head else rows[key]] = float(coefficient)
        return b * self.setting * len(b) / abs(b).sum() if self.kind == NU_SVC else b

    def objective(self, b):
        linear = {
            C_SVC: -abs(b).sum(),
            EPSILON_SVR: EPSILON * abs(b).sum() - self.y @ b,
            NU_SVR: -self.y @ b,
        }
        return b @ self.matrix @ b / 2 + linear.get(self.kind, 0)

    def gap(self, b):
        """How far the optimality conditions are from holding."""
        sums = self.matrix @ b
        bound = 1 if self.kind in (NU_SVC, ONE_CLASS) else self.setting
        if self.kind >= EPSILON_SVR:
            sign = np.repeat([1, -1], len(b))
            size = np.maximum(sign * np.tile(b, 2), 0)
            gradient = np.tile(sums - self.y, 2) + sign * EPSILON * (self.kind == EPSILON_SVR)
        else:
            sign = np.where((self.y == self.y[0]) | (self.kind == ONE_CLASS), 1, -1)
            size = sign * b
            gradient = sums - sign * (self.kind == C_SVC)
        grows, shrinks = size < bound * (1 - 1e-9), size > 0
        rises, falls = np.where(sign > 0, [grows, shrinks], [shrinks, grows])
        groups = [sign > 0, sign < 0] if self.kind in (NU_SVC, NU_SVR) else [sign != 0]
        return max(
            gradient[group & falls].max(initial=-np.inf)
            - gradient[group & rises].min(initial=np.inf)
            for group in groups
        )


def predictions(model):
    """Both programs must read the model, and agree on what it says."""
    both("svm-predict", f"test {model} WHO.out")
    own, peer = np.loadtxt("own.out"), np.loadtxt("peer.out")
    assert np.isclose(own, peer, rtol=1e-5, atol=1e-5).mean() >= 0.9995
    return own


SETTINGS = [
    *product([C_SVC, EPSILON_SVR, NU_SVR], [0.01, 1, 100, 10_000]),
    *product([NU_SVC], [0.4, 0.8]),
    *product([ONE_CLASS], [0.05, 0.5]),
]


@pytest.mark.parametrize("scaled", [True, False], ids=["scaled", "unscaled"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("kind", "setting"), SETTINGS)
def test_finds_the_same_solution(kind, setting, kernel, scaled):
    classes = 0 if kind >= EPSILON_SVR else 2
    gamma = 0.5 if scaled else 0.002
    (x, y), (test_x, test_y) = sample(ROWS, 0, classes, scaled), sample(2000, 1, classes, scaled)
    if kind == ONE_CLASS:  # around the origin, a linear kernel's optimum is zero everywhere
        x, test_x = (x + 0.5).round(4), (test_x + 0.5).round(4)
    for name, inputs, targets in [("train", x, y), ("test", test_x, test_y)]:
        if kernel == "precomputed":
            serials = np.arange(1, len(inputs) + 1)
            write(name, np.c_[serials, gram(kernel, gamma, inputs, x)], targets, 0)
        else:
            write(name, inputs, targets)
    flags = ["-s", kind, "-t", KERNELS.index(kernel), "-g", gamma, "-r", 0.5]
    flags += ["-n" if kind in (NU_SVC, ONE_CLASS) else "-c", setting, "train"]
    dual = Dual(kind, setting, x, y, gram(kernel, gamma, x, x))

    try:
        peer = libsvm("svm-train", *flags, "peer", timeout=10)
    except subprocess.TimeoutExpired:
        peer = None
    if peer is None or "max number of iterations" in peer.stderr:
        pytest.skip("LIBSVM does not converge within 10 seconds")
    own = lamella("svm-train", *flags, "own")
    assert own.stderr == "" or ((kind, kernel) == (NU_SVC, "sigmoid") and "no margin" in own.stderr)
    b = dual.read("own")
    assert dual.gap(b) <= 1e-3
    if kernel == "sigmoid":  # it is indefinite, so there may be several optima
        predictions("own")
        return

    theirs = dual.objective(dual.read("peer"))
    assert dual.objective(b) <= theirs + 1e-4 * abs(theirs)
    tolerance = 0.02 if kind >= EPSILON_SVR else 0
    assert (abs(predictions("own") - predictions("peer")) <= tolerance).mean() >= 0.998


@pytest.mark.parametrize("wild", [1e6, 1e12])
def test_a_wild_cell_changes_nothing_else(wild):
    x, y = sample(ROWS, 0)
    write("test", x, y)
    x[0, 0] = wild
    write("train", x, y)
    own, peer = (
        float(re.search("obj = (.*),", text)[1]) for text in both("svm-train", "train WHO")
    )
    assert own == pytest.approx(peer, rel=1e-5)
    assert (predictions("own") == predictions("peer")).mean() >= 0.998


@pytest.mark.parametrize(("classes", "flags"), [(1, "-b 1"), (2, "-w1 0"), (2, "-s 2 -n 1")])
def test_reads_degenerate_models(classes, flags):
    write("test", *sample(50, 0, classes))
    both("svm-train", f"{flags} test WHO")
    for model in MODELS:
        own, peer = both("svm-predict", f"-b {int('-b' in flags)} test {model} WHO.out")
        assert own == peer
        assert Path("own.out").read_text() == Path("peer.out").read_text()


NUMBER = r"-?\d+\.?\d*(?:e[-+]\d+)?"


def assert_alike(own, peer, **tolerance):
    """The same words, and nearly the same numbers, apart from the signs of progress."""

    def parts(text):
        text = re.sub(r"^[.*]+\n?|(?<=#iter = )\d+", "", text, flags=re.MULTILINE)
        return re.sub(NUMBER, "#", text), [float(word) for word in re.findall(NUMBER, text)]

    assert parts(own)[0] == parts(peer)[0]
    assert parts(own)[1] == pytest.approx(parts(peer)[1], **tolerance)


@pytest.mark.parametrize(
    ("classes", "flags"),
    [
        (2, ""),
        (2, "-b 1 -h 0"),
        (4, "-b 1 -w1 3 -w2 0.5 -m 0.01"),
        (4, "-s 1 -n 0.4 -t 1 -d 2 -r 1 -g 0.7"),
        (2, "-s 2 -b 1 -n 0.3"),
        (0, "-s 3 -b 1 -p 0.3"),
        (0, "-s 4 -c 4"),
    ],
)
def test_prints_and_writes_the_same(classes, flags):
    write("train", *sample(300, 0, classes))
    write("test", *sample(200, 1, classes))
    close = {"rel": 1e-3, "abs": 1e-3}
    assert_alike(*both("svm-train", f"-e 1e-7 {flags} train WHO"), **close)
    # Rows on the one-class boundary fall to either side, which moves each mark by a row or two.
    own, peer = (re.split("(?=prob_density_marks)|(?=SV\n)", Path(m).read_text()) for m in MODELS)
    for own_part, peer_part in zip(own, peer, strict=True):
        assert_alike(own_part, peer_part, **({"abs": 0.5} if "marks" in own_part else close))
    assert_alike(*both("svm-train", f"-e 1e-7 {flags} -v 4 -q train"), **close)
    for model, probability in product(MODELS, {0, int("-b 1" in flags)}):
        own, peer = both("svm-predict", f"-b {probability} test {model} WHO.out")
        assert own == peer
        assert_alike(Path("own.out").read_text(), Path("peer.out").read_text(), abs=1e-4)


@pytest.mark.parametrize("flags", ["", "-l 0", "-l -3 -u 0.5 -y 0 1"])
def test_scales_the_same(flags):
    write("train", *sample(100, 0, classes=0, scaled=False))
    write("test", *sample(100, 1, classes=0, scaled=False))
    own, peer = both("svm-scale", f"{flags} -s WHO train")
    assert own == peer
    assert Path("own").read_text() == Path("peer").read_text()
    own, peer = both("svm-scale", "-r peer test")
    assert own == peer
