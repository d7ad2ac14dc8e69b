"""The library's predictions beside onnxruntime's from the export, and the cost of the C."""

import time

import numpy as np
import pandas as pd
from accuracy import tables
from common import THREADS, Setup, print_table, run

ONE_NET = ("--learner", "backprop", "--hidden", "100", "--activation", "relu", "--epochs", "10")
MODELS = {
    "logistic": ("--learner", "logistic"),
    "one net": ONE_NET,
    "default ensemble": (),
    "svm": ("--learner", "svm"),
}


def compare(setup: Setup, rows: pd.DataFrame) -> tuple[float, float]:
    """The seconds of each, on its better number of threads."""
    data, exported = setup.scratch / "rows.csv", setup.model.with_suffix(".onnx")
    rows.to_csv(data, index=False)
    ours, theirs = [], []
    for threads in (1, THREADS):
        ours.append(float(run(setup.build / "bench" / "predict_call", setup.model, data, threads)))
        theirs.append(setup.peer("onnxruntime", "onnxruntime_call.py", exported, data, threads))
    return min(ours), min(theirs)


def measure_predictions(setup: Setup) -> None:
    try:
        loaded = tables()
    except SystemExit as absent:
        return print(f"\nSkipped the predictions. {absent}")
    lines = []
    for table in loaded:
        if table.name not in ("magic", "adult"):
            continue
        table.train.to_csv(data := setup.scratch / "train.csv", index=False)
        for name, options in MODELS.items():
            setup.lamella("train", data, "--target", "y", *options, "-o", setup.model)
            run(*setup.command("export", setup.model, "-o", setup.model.with_suffix(".onnx")))
            line = [f"{table.name}, {name}"]
            for rows in (table.test[:1], table.test.sample(20_000, replace=True, random_state=0)):
                ours, theirs = (1e6 * each / len(rows) for each in compare(setup, rows))
                line += [f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.1f}"]
            lines.append(line)
    header = ["", "One row", "onnxruntime", "Ratio", "Of 20,000", "onnxruntime", "Ratio"]
    print_table("Microseconds for a row", header, lines)


def measure_compiling(setup: Setup) -> None:
    data, source = setup.scratch / "noise.csv", setup.scratch / "svm.c"
    pd.DataFrame(np.random.default_rng(0).normal(size=(5000, 51))).add_prefix("x").to_csv(
        data, index=False
    )
    words = ("--target", "x0", "--learner", "svm", "--epsilon", 0, "--validation", 0)
    setup.lamella("train", data, *words, "-o", setup.model)
    run(*setup.command("export", setup.model, "-o", source))
    lines = []
    for compiler in ("gcc", "clang"):
        start = time.perf_counter()
        run(compiler, "-std=c99", "-O2", "-c", source, "-o", source.with_suffix(".o"))
        lines.append([compiler, f"{time.perf_counter() - start:.2f}"])
    print_table("Compiling 5,000 support vectors of 50 inputs", ["", "Seconds"], lines)


def measure(setup: Setup) -> None:
    measure_compiling(setup)
    measure_predictions(setup)
