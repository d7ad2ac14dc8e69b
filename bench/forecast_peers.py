"""Backtests other forecasters: forecast_peers.py VALUES.npy TRAINING_ROWS SEASON STEPS."""

import json
import sys

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import RidgeCV
from statsforecast.models import AutoETS

ORIGINS = 2000  # as `lamella evaluate` spreads them
WEEK = 168


def main() -> None:
    actual = np.load(sys.argv[1])
    cut, season, steps = map(int, sys.argv[2:])
    known = pd.Series(actual).ffill().bfill().to_numpy()
    later = len(actual) - cut
    firsts = cut + np.arange(min(later, ORIGINS)) * later // min(later, ORIGINS)
    firsts = firsts[firsts + steps <= len(actual)]
    firsts = firsts[~np.isnan(actual[firsts + steps - 1])]

    # Ridge is fitted to the very step that is scored, on a week of lags.
    lags = sliding_window_view(known, WEEK)
    learned = np.flatnonzero(~np.isnan(actual[WEEK + steps - 1 : cut]))
    ridge = RidgeCV(np.logspace(-2, 8, 21)).fit(lags[learned], actual[learned + WEEK + steps - 1])
    ets = AutoETS(season_length=season).fit(known[:cut])
    forecasts = {
        "naive": known[firsts - 1],
        "ridge": ridge.predict(lags[firsts - WEEK]),
        "ets": [ets.forward(known[:first], steps)["mean"][-1] for first in firsts],
    }
    errors = {name: actual[firsts + steps - 1] - own for name, own in forecasts.items()}
    print(json.dumps({name: np.sqrt(np.mean(own**2)) for name, own in errors.items()}))


if __name__ == "__main__":
    main()
