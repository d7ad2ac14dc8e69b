"""Times pyGRNN with a width for each column, and scores it: pygrnn_fit.py TRAIN TEST."""

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd
from pyGRNN import GRNN


def main() -> None:
    warnings.simplefilter("ignore")
    train, test = (pd.read_csv(path) for path in sys.argv[1:3])
    x, test_x = (frame.drop(columns="y").to_numpy() for frame in (train, test))
    mean, deviation = x.mean(axis=0), x.std(axis=0)
    y = train["y"].to_numpy()

    start = time.perf_counter()
    model = GRNN(calibration="gradient_search")
    model.fit((x - mean) / deviation, (y - y.mean()) / y.std())
    seconds = time.perf_counter() - start
    if np.isnan(model.sigma).any():  # how it reports a search that failed
        print(json.dumps({"seconds": seconds, "rmse": None}))
        return
    predicted = model.predict((test_x - mean) / deviation) * y.std() + y.mean()
    rmse = np.sqrt(np.mean((predicted - test["y"].to_numpy()) ** 2))
    print(json.dumps({"seconds": seconds, "rmse": rmse}))


if __name__ == "__main__":
    main()
