"""The time to train and apply kernel SVMs, against LIBSVM and oneDAL."""

import re
from pathlib import Path
from statistics import geometric_mean

from common import THREADS, Setup, Word, best_runs, peak_megabytes, print_table, run
from svm_problems import A9A, LARGE, MAIN, OTHERS, Problem, published

CACHE = 2000


def objective(printed: str) -> float:
    """Summed over the pairs of classes."""
    return sum(map(float, re.findall(r"obj = (\S+),", printed)))


class Contest:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.own_model, self.peer_model = setup.scratch / "own", setup.scratch / "peer"

    def own(self, program: str) -> list[Word]:
        return [self.setup.build / "lamella", program, "--threads", THREADS]

    def peer(self, program: str) -> Path:
        return self.setup.peers / "libsvm" / "bin" / program

    def write(self, problem: Problem) -> Path:
        path = self.setup.scratch / "data"
        path.write_bytes(problem.content())
        if problem.regression:
            path.write_text(run(self.peer("svm-scale"), path))
        return path

    def train(self, problem: Problem, data: Path) -> tuple[float, list[str]]:
        """Returns how many times as fast Lamella is, and a line of the table."""
        flags: list[Word] = [*problem.flags, "-m", CACHE, data]
        own, peer = best_runs(
            [*self.own("svm-train"), *flags, self.own_model],
            [self.peer("svm-train"), *flags, self.peer_model],
        )
        ratio = peer.seconds / own.seconds
        excess = 1 - objective(own.printed) / objective(peer.printed)
        megabytes = peak_megabytes(self.setup, *self.own("svm-train"), *flags, self.own_model)
        cells = [f"{own.seconds:.3g}", f"{peer.seconds:.3g}", f"{ratio:.1f}", f"{excess:+.0e}"]
        return ratio, [problem.name, *cells, f"{megabytes:.0f}"]

    def fit(self, problem: Problem, data: Path) -> list[str]:
        options: list[Word] = ["--cost", f"{problem.cost}", "--gamma", f"{problem.gamma}"]
        options += ["--learner", "svm", "--scale", "none", "--cache", CACHE, "-o", self.setup.model]
        own = min(self.setup.lamella("train", data, *options)["fit_seconds"] for _ in range(3))
        peer = self.setup.peer(
            "onedal", "onedal_fit.py", data, f"{problem.cost}", f"{problem.gamma}"
        )
        cells = [f"{own:.3g}", f"{peer['seconds']:.3g}", f"{peer['seconds'] / own:.1f}"]
        return [problem.name, *cells, f"{peer['version']}, {peer['way']}"]

    def predict(self, content: bytes) -> list[str]:
        """Times both on LIBSVM's last model, and compares their labels by their own models."""
        test, answers = self.setup.scratch / "test", self.setup.scratch / "answers"
        test.write_bytes(content)
        own, peer = best_runs(
            [*self.own("svm-predict"), test, self.peer_model, answers],
            [self.peer("svm-predict"), test, self.peer_model, answers],
        )
        run(self.peer("svm-predict"), test, self.peer_model, answers)
        theirs = answers.read_text().split()
        run(*self.own("svm-predict"), test, self.own_model, answers)
        same = sum(a == b for a, b in zip(answers.read_text().split(), theirs, strict=True))
        cells = [f"{own.seconds:.3g}", f"{peer.seconds:.3g}", f"{peer.seconds / own.seconds:.0f}"]
        return [*cells, f"{same} of {len(theirs)}"]


def print_trainings(lines: list[list[str]]) -> None:
    print_table(
        f"Seconds for svm-train -m {CACHE}, as a whole process, at best. The objective is "
        "Lamella's less LIBSVM's, over its size.",
        ["problem", "Lamella", "LIBSVM", "ratio", "objective", "Lamella's peak MB"],
        lines,
    )


def measure(setup: Setup) -> None:
    contest = Contest(setup)
    ratios, trainings, fits, predictions = [], [], [], []
    for problem in MAIN:
        data = contest.write(problem)
        ratio, line = contest.train(problem, data)
        ratios.append(ratio)
        trainings.append(line)
        if problem is A9A:
            predictions.append(["a9a", *contest.predict(published("a9a/a9a.t.gz"))])
        fits.append(contest.fit(problem, data))
    trainings.append(["geometric mean", "", "", f"{geometric_mean(ratios):.1f}", "", ""])
    trainings += [contest.train(problem, contest.write(problem))[1] for problem in OTHERS]
    print_trainings(trainings)
    print_table(
        "Seconds to fit, without reading or writing: best of three.",
        ["problem", "Lamella", "oneDAL", "ratio", "oneDAL's best way"],
        fits,
    )
    print_table(
        "Seconds for svm-predict, as a whole process, at best.",
        ["test set", "Lamella", "LIBSVM", "ratio", "labels that the two models share"],
        predictions,
    )


def measure_large(setup: Setup) -> None:
    contest = Contest(setup)
    print_trainings([contest.train(LARGE, contest.write(LARGE))[1]])
