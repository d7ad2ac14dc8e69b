"""The errors of forecasts at default settings, and the accuracy on sequences."""

import os
from math import isclose
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import pandas as pd
from common import Setup, Word, print_table
from numpy.lib.stride_tricks import sliding_window_view

DATA = Path(os.environ.get("LAMELLA_DATA", ""))
CELLS = ["elman", "jordan", "gamma", "gru", "lstm"]
STEPS = 24


class Series:
    """Its first 80% is for training."""

    def __init__(self, setup: Setup, name: str, frame: pd.DataFrame, time: str, target: str):
        self.setup, self.name = setup, name
        self.options = ("--time", time, "--target", target)
        self.values = frame[target].to_numpy(float)
        self.cut = len(frame) * 4 // 5
        self.whole, self.start = (setup.scratch / f"{name}.{part}.csv" for part in ("all", "start"))
        frame.to_csv(self.whole, index=False)
        frame[: self.cut].to_csv(self.start, index=False)

    def horizons(self, learner: str, *options: Word) -> Any:
        train = ("train", self.start, *self.options, "--learner", learner, *options)
        self.setup.lamella(*train, "-o", self.setup.model)
        return self.setup.lamella("evaluate", self.setup.model, self.whole)["horizons"]

    def autoregression(self, lags: int = 36) -> float:
        x = np.insert(sliding_window_view(self.values[:-1], lags), 0, 1, axis=1)
        y, cut = self.values[lags:], self.cut - lags
        errors = y[cut:] - x[cut:] @ np.linalg.lstsq(x[:cut], y[:cut])[0]
        return float(np.sqrt(np.mean(errors**2)))


def henon() -> pd.DataFrame:
    x = [0.1, 0.1]
    while len(x) < 3000:
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    return pd.DataFrame({"t": range(len(x)), "y": np.random.default_rng(1).normal(x, 0.01)})


def read(folder: str) -> pd.DataFrame:
    return pd.read_csv(next((DATA / folder).glob("*.csv*")))


def described(horizon: dict[str, float]) -> str:
    return f"{horizon['rmse']:.4g} ({horizon['coverage']:.0%})"


def measure_one_step(setup: Setup) -> None:
    all_series = [
        Series(setup, "sunspots", read("sunspots"), "Month", "Sunspots"),
        Series(setup, "Melbourne", read("melbourne-temperatures"), "Date", "Temp"),
        Series(setup, "Hénon", henon(), "t", "y"),
    ]
    rows = [["36 lags, least squares", *(f"{own.autoregression():.4g}" for own in all_series)]]
    for learner, path in [("mlp", "yes"), *((c, path) for path in ("yes", "no") for c in CELLS)]:
        firsts = [own.horizons(learner, "--linear-path", path)[0] for own in all_series]
        name = learner if path == "yes" else f"{learner}, no linear path"
        rows.append([name, *map(described, firsts)])
    rows.insert(0, ["naive", *(f"{first['naive_rmse']:.4g}" for first in firsts)])
    header = ["forecaster", *(own.name for own in all_series)]
    print_table("RMSE one step ahead (and the share within the 90% interval).", header, rows)


def measure_a_day(setup: Setup) -> None:
    columns = []
    for own in [
        Series(setup, "ETTh1", read("etth1"), "date", "OT"),
        Series(setup, "PM2.5", read("beijing-pm25"), "year,month,day,hour", "pm2.5"),
    ]:
        values = setup.scratch / "values.npy"
        np.save(values, own.values)
        peers = setup.peer("statsforecast", "forecast_peers.py", values, own.cut, STEPS, STEPS)
        lasts = [own.horizons(learner)[STEPS - 1] for learner in ["mlp", *CELLS]]
        assert isclose(peers["naive"], lasts[0]["naive_rmse"]), "the origins differ"
        errors = [peers["naive"], lasts[0]["seasonal_naive_rmse"], peers["ridge"], peers["ets"]]
        columns.append([own.name, *(f"{error:.4g}" for error in errors), *map(described, lasts)])
    names = ["forecaster", "naive", "seasonal naive", "ridge", "AutoETS", "mlp", *CELLS]
    header, *rows = zip(names, *columns, strict=True)
    print_table(f"RMSE {STEPS} steps ahead (and the share within the 90% interval).", header, rows)


def measure_vowels(setup: Setup) -> None:
    folder = DATA / "japanese-vowels"
    for part in ("train", "test"):
        frames = np.loadtxt(folder / f"ae.{part}")
        ends = (frames == 1).all(axis=1)
        sequences = np.cumsum(ends)[~ends]
        speakers = np.repeat(np.arange(9), np.loadtxt(folder / f"size_ae.{part}", dtype=int))
        table = pd.DataFrame(frames[~ends]).add_prefix("c")
        table.assign(id=sequences, y=speakers[sequences]).to_csv(setup.scratch / part, index=False)
    rows = []
    for cell in CELLS:
        seconds, accuracies = [], []
        for seed in range(5):
            train = ("train", setup.scratch / "train", "--target", "y", "--sequence", "id")
            trained = setup.lamella(*train, "--learner", cell, "--seed", seed, "-o", setup.model)
            scores = setup.lamella("evaluate", setup.model, setup.scratch / "test")
            seconds.append(trained["fit_seconds"])
            accuracies.append(scores["accuracy"])
        shown = (f"{summary(accuracies):.1%}" for summary in (mean, min))
        rows.append([cell, *shown, f"{mean(seconds):.1f}"])
    print_table("Japanese vowels, five seeds.", ["cell", "accuracy", "least", "seconds"], rows)


def measure(setup: Setup) -> None:
    if not (DATA / "sunspots").is_dir():
        return print("\nSkipped the forecasts: LAMELLA_DATA names no folder with their data")
    measure_one_step(setup)
    measure_a_day(setup)
    measure_vowels(setup)
