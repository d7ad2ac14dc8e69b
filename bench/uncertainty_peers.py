"""Fits a peer's distributions on each split: uncertainty_peers.py PEER TRAIN TEST [TRAIN TEST...].

Each peer chooses its number of trees on a fifth of the training rows and then fits them all, which
is the protocol of NGBoost's paper. NGBoost has one thread, so the splits run side by side, each on
one core. It prints the mean scores, and the elapsed time for a split.
"""

import json
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import catboost
import ngboost
import numpy as np
import pandas as pd
from common import THREADS
from scipy.stats import norm
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

MOST_TREES = 1000
PATIENCE = 50
NGBOOST_RATE = 0.04  # four times its default, so that it converges within MOST_TREES
LEVELS = (np.arange(20) + 0.5) / 20


def normal_scores(y: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> dict[str, float]:
    z = (y - mean) / deviation
    crps = deviation * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - np.pi**-0.5)
    return {"log_likelihood": norm.logpdf(y, mean, deviation).mean(), "crps": crps.mean()}


def quantile_scores(y: np.ndarray, quantiles: np.ndarray) -> dict[str, float]:
    """The CRPS of the distribution that gives each quantile an equal probability."""
    spread = np.abs(quantiles[:, :, None] - quantiles[:, None, :]).mean()
    return {"crps": np.abs(quantiles - y[:, None]).mean() - spread / 2}


def fit_ngboost(x: np.ndarray, y: np.ndarray) -> Any:
    def model(trees: int) -> Any:
        return ngboost.NGBRegressor(
            n_estimators=trees, learning_rate=NGBOOST_RATE, verbose=False, random_state=0
        )

    own_x, held_x, own_y, held_y = train_test_split(x, y, test_size=0.2, random_state=0)
    trial = model(MOST_TREES).fit(own_x, own_y, held_x, held_y, early_stopping_rounds=PATIENCE)
    return model(trial.best_val_loss_itr + 1).fit(x, y)


def fit_catboost(x: np.ndarray, y: np.ndarray, loss: str) -> Any:
    def model(trees: int, rate: float | None = None) -> Any:
        return catboost.CatBoostRegressor(
            trees,
            rate,
            loss_function=loss,
            thread_count=1,
            verbose=False,
            allow_writing_files=False,
        )

    own_x, held_x, own_y, held_y = train_test_split(x, y, test_size=0.2, random_state=0)
    trial = model(MOST_TREES)
    trial.fit(own_x, own_y, eval_set=(held_x, held_y), early_stopping_rounds=PATIENCE)
    return model(trial.best_iteration_ + 1, trial.learning_rate_).fit(x, y)


def score(peer: str, train: str, test: str) -> dict[str, float]:
    (x, y), (test_x, test_y) = (
        (rows.drop(columns="y").to_numpy(), rows["y"].to_numpy())
        for rows in map(pd.read_csv, (train, test))
    )
    if peer == "ngboost":
        fitted = fit_ngboost(x, y).pred_dist(test_x).params
        scores = normal_scores(test_y, fitted["loc"], fitted["scale"])
    elif peer == "uncertainty":
        mean, variance = fit_catboost(x, y, "RMSEWithUncertainty").predict(test_x).T
        scores = normal_scores(test_y, mean, np.sqrt(variance))
    else:
        loss = "MultiQuantile:alpha=" + ",".join(map(str, LEVELS))
        scores = quantile_scores(test_y, fit_catboost(x, y, loss).predict(test_x))
    return scores


def main() -> None:
    name, *files = sys.argv[1:]
    start = time.perf_counter()
    with ProcessPoolExecutor(THREADS, initializer=threadpool_limits, initargs=(1,)) as pool:
        scores = pd.DataFrame(pool.map(partial(score, name), files[::2], files[1::2]))
    seconds = (time.perf_counter() - start) / len(scores)
    print(json.dumps(scores.mean().to_dict() | {"seconds": seconds}))


if __name__ == "__main__":
    main()
