"""Test error and time at default settings, against boosted trees, and what each default earns."""

import time
from collections.abc import Callable, Iterator
from statistics import geometric_mean, mean, median

import pandas as pd
import sklearn.datasets
from common import Setup, Word, data_path, fashion, print_table
from tables import Table, load_all

SEEDS = range(3)
WITHOUT: dict[str, list[Word]] = {
    "embeddings": ["--embedding", 0],
    "the ensemble": ["--members", 1],
    "paired members": ["--twins", "no"],
    "nonlinear embeddings": ["--bend", 0],
    "a shallow smooth member": ["--smooth-hidden", "96,96,96"],
    "label smoothing": ["--label-smoothing", 0],
    "calibration": ["--calibrate", "no"],
    "weight decay": ["--weight-decay", 0],
    "weight averaging": ["--averaging", 0],
    "dropout": ["--dropout", 0],
    "learning-rate decay": ["--schedule", "constant"],
}

Result = dict[str, float]


def tables() -> Iterator[Table]:
    return load_all(data_path("."))


def write(setup: Setup, table: Table) -> list[Word]:
    """Returns the task and the two files."""
    return ["regression" if table.regression else "classification", *table.write(setup.scratch)]


def lamella(setup: Setup, problem: list[Word], *options: Word) -> Result:
    task, train, test = problem
    start = time.perf_counter()
    setup.lamella("train", train, "--target", "y", "--task", task, *options, "-o", setup.model)
    seconds = time.perf_counter() - start
    scores = setup.lamella("evaluate", setup.model, test)
    if task == "classification":
        return {"seconds": seconds, "error": 1 - scores["accuracy"], "log_loss": scores["log_loss"]}
    return {"seconds": seconds, "error": scores["rmse"]}


def over_seeds(setup: Setup, problem: list[Word], *options: Word) -> Result:
    results = [lamella(setup, problem, *options, "--seed", seed) for seed in SEEDS]
    return {key: mean(result[key] for result in results) for key in results[0]}


def compare(title: str, own: dict[str, Result], peer: dict[str, Result]) -> None:
    def ratios(key: str) -> dict[str, float]:
        return {name: own[name][key] / peer[name][key] for name in own if key in own[name]}

    errors, losses = ratios("error"), ratios("log_loss")
    lines = [
        [
            name,
            *(f"{side[name]['error']:.5g}" for side in (own, peer)),
            f"{errors[name]:.3f}",
            f"{losses[name]:.3f}" if name in losses else "",
            *(f"{side[name]['seconds']:.1f}" for side in (own, peer)),
        ]
        for name in own
    ]
    totals = [f"{sum(each['seconds'] for each in side.values()):.1f}" for side in (own, peer)]
    summaries: dict[str, Callable[[list[float]], float]] = {
        "geometric mean": geometric_mean,
        "median": median,
    }
    for label, summary in summaries.items():
        cells = (f"{summary(list(values.values())):.3f}" for values in (errors, losses))
        lines.append([label, "", "", *cells, "", ""])
    lines.append(["total", "", "", "", "", *totals])
    header = ["table", "error", "peer's", "ratio", "log-loss ratio", "seconds", "peer's"]
    print_table(f"{title}: Lamella's are means of {len(SEEDS)} seeds.", header, lines)


def measure_tables(setup: Setup) -> None:
    for preset, peer in (("balanced", "catboost"), ("fast", "lightgbm")):
        own, others = {}, {}
        for table in tables():
            problem = write(setup, table)
            own[table.name] = over_seeds(setup, problem, "--preset", preset)
            others[table.name] = setup.peer("boosted", "boosted_fit.py", peer, *problem)
        compare(f"--preset {preset} against {peer}", own, others)


def losses_without(setup: Setup, words: list[Word], parts: list[str]) -> dict[str, float]:
    """`words` train a model, and name rows that score it."""

    def loss(*options: Word) -> float:
        *training, scored = words
        setup.lamella("train", *training, *options, "-o", setup.model)
        scores = setup.lamella("evaluate", setup.model, scored)
        return float(scores.get("log_loss") or scores["rmse"])

    whole = loss()
    return {part: loss(*WITHOUT[part]) / whole for part in parts}


def within_training(most: int) -> Iterator[Table]:
    """At most so many training rows of each table teach, and the others of them score."""
    for table in tables():
        rows = table.train.sample(frac=1, random_state=0)
        size = min(most, len(rows) * 3 // 4)
        yield table._replace(train=rows[:size], test=rows[size:])


def bundled() -> Iterator[Table]:
    """scikit-learn's small sets. Each half teaches once, and the other scores."""
    for name in ("iris", "wine", "breast_cancer", "digits", "diabetes"):
        x, y = getattr(sklearn.datasets, f"load_{name}")(return_X_y=True)
        rows = pd.DataFrame(x).add_prefix("x").assign(y=y)
        for half in (0, 1):
            yield Table(
                name=name,
                regression=name == "diabetes",
                train=rows[half::2],
                test=rows[1 - half :: 2],
            )


def measure_recipe(setup: Setup) -> None:
    columns: dict[str, dict[str, str]] = {}
    for title, some, preset, absent in (
        ("bundled sets", bundled(), "balanced", ["dropout"]),
        ("500 rows", within_training(500), "balanced", ["dropout"]),
        ("whole, fast", within_training(10**6), "fast", ["dropout", "a shallow smooth member"]),
    ):
        results = []
        parts = [part for part in WITHOUT if part not in absent]
        for table in some:
            task, train, rest = write(setup, table)
            words = [train, "--target", "y", "--task", task, "--preset", preset, rest]
            results.append(losses_without(setup, words, parts))
        columns[title] = {}
        for part in parts:
            ratios = [result[part] for result in results]
            columns[title][part] = f"{geometric_mean(ratios):.3f} ({max(ratios):.3f})"

    def image_loss(*options: Word) -> float:
        words = (*fashion("train"), "--preset", "fast", "--validation", "0.1", "-o", setup.model)
        return float(setup.lamella("train", *words, *options)["validation"]["log_loss"])

    whole = image_loss()
    columns["images, fast"] = {
        part: f"{image_loss(*WITHOUT[part]) / whole:.3f}"
        for part in (
            "calibration",
            "weight decay",
            "weight averaging",
            "dropout",
            "learning-rate decay",
        )
    }
    print_table(
        "Log-loss or RMSE without a part of mlp, over that with it: geometric mean (most).",
        ["without", *columns],
        [[part, *(column.get(part, "") for column in columns.values())] for part in WITHOUT],
    )


def measure_images(setup: Setup) -> None:
    lines = []
    for seed in SEEDS:
        trained = setup.lamella("train", *fashion("train"), "--seed", seed, "-o", setup.model)
        accuracy = setup.lamella("evaluate", setup.model, *fashion("t10k"))["accuracy"]
        lines.append([str(seed), f"{accuracy:.4f}", f"{trained['fit_seconds']:.1f}"])
    print_table("Fashion-MNIST at default settings.", ["seed", "test accuracy", "seconds"], lines)
