"""Scores LightGBM on claims with an exposure: lightgbm_deviance.py POWER TRAIN TEST.

It fits the rate, weighted so that the loss equals the deviance of the claims themselves. The first
result is at LightGBM's defaults. For the second, five-fold cross-validation on the training rows
chooses the size and the number of the trees.
"""

import json
import sys
import time
from typing import Any

import lightgbm
import pandas as pd
from common import THREADS
from sklearn.metrics import mean_tweedie_deviance


def tuned(settings: dict[str, Any], rates: lightgbm.Dataset) -> dict[str, Any]:
    trials = []
    for leaves in (2, 4, 8, 31):
        trial = settings | {"num_leaves": leaves, "learning_rate": 0.05}
        stop = lightgbm.early_stopping(50, verbose=False)
        history = lightgbm.cv(trial, rates, 2000, nfold=5, stratified=False, callbacks=[stop])
        losses = history[f"valid {settings['objective']}-mean"]
        trials.append((losses[-1], trial | {"num_iterations": len(losses)}))
    return min(trials, key=lambda trial: trial[0])[1]


def main() -> None:
    power = float(sys.argv[1])
    train, test = (pd.read_csv(path, dtype={"region": "category"}) for path in sys.argv[2:4])
    x, test_x = (rows.drop(columns=["y", "exposure"]) for rows in (train, test))
    exposure = train["exposure"]
    rates = lightgbm.Dataset(
        x, train["y"] / exposure, weight=exposure ** (2 - power), free_raw_data=False
    )
    defaults = {
        "objective": "poisson" if power == 1 else "tweedie",
        "tweedie_variance_power": power,
        "num_threads": THREADS,
        "verbose": -1,
    }
    results = []
    for tunes in (False, True):
        start = time.perf_counter()
        model = lightgbm.train(tuned(defaults, rates) if tunes else defaults, rates)
        seconds = time.perf_counter() - start
        predicted = model.predict(test_x) * test["exposure"]
        deviance = mean_tweedie_deviance(test["y"], predicted, power=power)
        results.append({"deviance": deviance, "seconds": seconds})
    print(json.dumps(results))


if __name__ == "__main__":
    main()
