"""What monotone constraints cost in AUC and time, beside LightGBM's, and whether they hold."""

import io
import time
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd
from common import Setup, Word, data_path, print_table, run
from sklearn.metrics import roc_auc_score

SEEDS = range(3)
PAIRS = 100_000
RISING = [
    "NumberOfTime30-59DaysPastDueNotWorse",
    "NumberOfTime60-89DaysPastDueNotWorse",
    "NumberOfTimes90DaysLate",
]


def read_credit() -> pd.DataFrame:
    rows = pd.read_csv(data_path("give-me-some-credit") / "cs-training.csv.gz", index_col=0)
    return rows.rename(columns={"SeriousDlqin2yrs": "y"}).reset_index(drop=True)


def ordered_pairs(rows: pd.DataFrame) -> pd.DataFrame:
    """Returns random rows with counts drawn anew, and then the same with no count lower.

    The counts are log-uniform up to 1,000, so most are ordinary and some far beyond the data's.
    """
    random = np.random.default_rng(0)
    shape = (PAIRS, len(RISING))
    low = rows.sample(PAIRS, replace=True, random_state=0)
    low[RISING] = np.floor(1000 ** random.random(shape) ** 3) - 1
    steps = np.floor(1000 ** random.random(shape) ** 3) - 1
    steps[np.arange(PAIRS), random.integers(len(RISING), size=PAIRS)] += 1
    high = low.copy()
    high[RISING] += steps
    return pd.concat([low, high])


def risks(setup: Setup, rows: Path) -> np.ndarray:
    printed = run(*setup.command("predict", setup.model, rows))
    return np.asarray(pd.read_csv(io.StringIO(printed)).iloc[:, -1])


def measure(setup: Setup) -> None:
    rows = read_credit()
    held_out = rows[rows.index % 4 == 3]
    train, test, pairs = (setup.scratch / f"{name}.csv" for name in ("train", "test", "pairs"))
    rows.drop(held_out.index).to_csv(train, index=False)
    held_out.to_csv(test, index=False)
    ordered_pairs(held_out).to_csv(pairs, index=False)

    def lamella(*options: Word) -> tuple[float, int, float]:
        start = time.perf_counter()
        setup.lamella("train", train, "--target", "y", *options, "-o", setup.model)
        seconds = time.perf_counter() - start
        low, high = np.split(risks(setup, pairs), 2)
        return roc_auc_score(held_out["y"], risks(setup, test)), (high < low).sum(), seconds

    lines = []
    constraints: list[Word] = ["--monotone", ",".join(f"{column}=up" for column in RISING)]
    for name, options in (("mlp", []), ("mlp, monotone", constraints)):
        results = [lamella(*options, "--seed", seed) for seed in SEEDS]
        auc, violations, seconds = zip(*results, strict=True)
        lines.append([name, f"{mean(auc):.4f}", f"{max(violations):,}", f"{mean(seconds):.1f}"])
    for name, rising in (("LightGBM", []), ("LightGBM, monotone", RISING)):
        peer = setup.peer(
            "boosted", "boosted_fit.py", "lightgbm", "classification", train, test, *rising
        )
        lines.append([name, f"{peer['auc']:.4f}", "", f"{peer['seconds']:.1f}"])
    print_table(
        f"give-me-some-credit: the mean AUC and time of {len(SEEDS)} seeds, and the most "
        f"violations in {PAIRS:,} pairs.",
        ["model", "test AUC", "violations", "seconds"],
        lines,
    )
