"""Prediction intervals, the likelihood of predicted distributions, and deviance on insurance."""

import io
import time
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd
from common import Setup, Word, data_path, print_table, run
from sklearn.metrics import mean_tweedie_deviance, root_mean_squared_error
from tables import Table, load_all, uci_splits

SEEDS = range(3)
# Gal's published test log-likelihoods, on the same 20 splits.
MC_DROPOUT = {
    "concrete": -2.93,
    "energy": -1.21,
    "kin8nm": 1.14,
    "power": -2.80,
    "wine": -0.93,
    "yacht": -1.25,
}
REGRESSION = ("--target", "y", "--task", "regression")


def motor_portfolio(policies: int = 20_000) -> pd.DataFrame:
    """Simulates policies with Poisson claim counts and gamma claim sizes."""
    random = np.random.default_rng(0)
    age = random.integers(18, 85, policies)
    power = random.integers(40, 250, policies)
    region = random.integers(8, size=policies)
    bonus = 50 + random.exponential(15, policies).round()
    exposure = random.uniform(0.05, 1, policies).round(2)
    young = np.exp((18 - age) / 8)
    rate = 0.15 * np.exp(young * power / 120 + 0.02 * (bonus - 50) + 0.3 * np.sin(region))
    claims = random.poisson(rate * exposure)
    amount = random.gamma(2 * claims, 400 + 3 * power).round()
    columns = {"age": age, "power": power, "region": [f"r{k}" for k in region], "bonus": bonus}
    return pd.DataFrame(columns | {"exposure": exposure, "claims": claims, "amount": amount})


def insurance_table(portfolio: pd.DataFrame, target: str) -> Table:
    rows = portfolio.drop(columns=["claims", "amount"]).assign(y=portfolio[target])
    is_test = rows.index % 4 == 3
    return Table(f"insurance {target}", True, rows[~is_test], rows[is_test])


def timed_train(setup: Setup, train: Path, *options: Word) -> float:
    start = time.perf_counter()
    setup.lamella("train", train, *REGRESSION, *options, "-o", setup.model)
    return time.perf_counter() - start


def predictions(setup: Setup, test: Path, *options: Word) -> pd.DataFrame:
    printed = run(*setup.command("predict", setup.model, test, "--keep", "y", *options))
    return pd.read_csv(io.StringIO(printed))


def compare_intervals(setup: Setup, table: Table) -> list[str]:
    train, test = table.write(setup.scratch)

    def scores(*options: Word) -> dict[str, float]:
        seconds = timed_train(setup, train, *options)
        rows = predictions(setup, test, "--interval", "0.9")
        covered = rows["y"].between(rows["lower"], rows["upper"])
        fifths = pd.qcut(rows["prediction"].rank(method="first"), 5, labels=False)
        return {
            "covered": covered.mean(),
            "fifth": covered.groupby(fifths).mean().min(),
            "lower": rows["lower"].min(),
            "rmse": root_mean_squared_error(rows["y"], rows["prediction"]),
            "seconds": seconds,
        }

    runs = [(scores("--seed", s), scores("--seed", s, "--distribution", "none")) for s in SEEDS]
    default, plain = (pd.DataFrame(each) for each in zip(*runs, strict=True))
    ratios = default.mean() / plain.mean()
    return [
        *(table.name, f"{default['covered'].mean():.1%}", f"{default['fifth'].min():.1%}"),
        *(f"{default['lower'].min():.0f}", f"{ratios['rmse']:.3f}", f"{ratios['seconds']:.2f}"),
    ]


def measure_intervals(setup: Setup) -> None:
    tables = [table for table in load_all(data_path(".")) if table.name in ("ames", "california")]
    tables.append(insurance_table(motor_portfolio(), "amount"))
    print_table(
        f"90% intervals of the default mlp, over {len(SEEDS)} seeds. The ratios are to "
        "--distribution none.",
        ["table", "covered", "worst fifth", "least bound", "RMSE ratio", "time ratio"],
        [compare_intervals(setup, table) for table in tables],
    )


def compare_deviance(setup: Setup, table: Table, loss: str, power: float) -> list[str]:
    train, test = table.write(setup.scratch)
    line = [loss]
    for learner in ("mlp", "linear-svm"):
        options = ("--learner", learner, "--loss", loss, "--exposure", "exposure")
        seconds = timed_train(setup, train, *options)
        rows = predictions(setup, test)
        deviance = mean_tweedie_deviance(rows["y"], rows["prediction"], power=power)
        line.append(f"{deviance:.5g} ({seconds:.2f} s)")
    peer = setup.peer("boosted", "lightgbm_deviance.py", str(power), train, test)
    return line + [f"{each['deviance']:.5g} ({each['seconds']:.2f} s)" for each in peer]


def measure_deviance(setup: Setup) -> None:
    portfolio = motor_portfolio()
    print_table(
        "Mean test deviance on a simulated motor portfolio.",
        ["loss", "mlp", "linear-svm", "LightGBM", "LightGBM, tuned"],
        [
            compare_deviance(setup, insurance_table(portfolio, "claims"), "poisson", 1),
            compare_deviance(setup, insurance_table(portfolio, "amount"), "tweedie", 1.5),
        ],
    )


def lamella_scores(setup: Setup, splits: list[tuple[Path, Path]]) -> dict[str, float]:
    runs = [
        {"seconds": timed_train(setup, train)} | setup.lamella("evaluate", setup.model, test)
        for train, test in splits
    ]
    return {key: mean(each[key] for each in runs) for key in ("log_likelihood", "crps", "seconds")}


def measure_likelihood(setup: Setup) -> None:
    likelihoods, others = [], []
    for name, published in MC_DROPOUT.items():
        splits = [
            table.write(setup.scratch) for table in uci_splits(data_path("uci-uncertainty"), name)
        ]
        files = [file for split in splits for file in split]
        own = lamella_scores(setup, splits)
        ngboost, normal, quantiles = (
            setup.peer("boosted", "uncertainty_peers.py", peer, *files)
            for peer in ("ngboost", "uncertainty", "quantiles")
        )
        likelihoods.append([each["log_likelihood"] for each in (own, ngboost, normal)])
        likelihoods[-1].append(published)
        crps = (f"{each['crps']:.3g}" for each in (own, quantiles, ngboost, normal))
        seconds = (f"{each['seconds']:.2f}" for each in (own, quantiles, ngboost, normal))
        others.append([name, *(f"{a} ({b} s)" for a, b in zip(crps, seconds, strict=True))])
    lines = zip([*MC_DROPOUT, "mean"], [*likelihoods, np.mean(likelihoods, axis=0)], strict=True)
    print_table(
        "Mean test log-likelihood over 20 splits.",
        ["table", "Lamella", "NGBoost", "CatBoost", "MC dropout"],
        [[name, *(f"{value:.2f}" for value in values)] for name, values in lines],
    )
    print_table(
        "Mean test CRPS, and seconds for a split.",
        ["table", "Lamella", "CatBoost MultiQuantile", "NGBoost", "CatBoost"],
        others,
    )
