"""A model that is joined from a Dask cluster's members, beside one fit to all the rows."""

import os
import time
import warnings
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from common import print_table
from distributed import Client, LocalCluster
from sklearn.metrics import log_loss, roc_auc_score

import lamella
import lamella.dask

PARTITIONS = 4


def tables(folder: Path) -> list[tuple[str, Any, str]]:
    files = sorted((folder / "covertype").glob("*.csv.gz"))
    covertype = pd.concat(map(pd.read_csv, files), ignore_index=True)
    credit = pd.read_csv(folder / "give-me-some-credit" / "cs-training.csv.gz", index_col=0)
    return [("covertype", covertype, "Cover_Type"), ("credit", credit, "SeriousDlqin2yrs")]


def scores(estimators: list[Any], rows: Any, target: str) -> list[str]:
    """The range of each measure over them."""
    y = rows[target]
    measures = []
    for estimator in estimators:
        chances = estimator.predict_proba(rows)
        ratings = chances[:, 1] if chances.shape[1] == 2 else chances
        error = 100 * np.mean(estimator.predict(rows) != y)
        measures.append([error, log_loss(y, chances), roc_auc_score(y, ratings, multi_class="ovr")])
    return [
        " to ".join(dict.fromkeys(f"{value:.{digits}f}" for value in (min(own), max(own))))
        for own, digits in zip(np.transpose(measures), (2, 4, 4), strict=True)
    ]


def main() -> None:
    lines = []
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(2, threads_per_worker=1, **local) as cluster, Client(cluster):
        for name, rows, target in tables(Path(os.environ["LAMELLA_DATA"])):
            is_test = np.arange(len(rows)) % 4 == 3
            train, test = rows[~is_test], rows[is_test]
            start = time.perf_counter()
            single = lamella.MLPClassifier().fit(train.drop(columns=target), train[target])
            middle = time.perf_counter()
            frame = dd.from_pandas(train, npartitions=PARTITIONS)
            joined = lamella.dask.fit(lamella.MLPClassifier(), frame, target)
            end = time.perf_counter()
            lines += [
                [name, "One fit", *scores([single], test, target), f"{middle - start:.0f}"],
                ["", "Joined", *scores([joined], test, target), f"{end - middle:.0f}"],
                ["", "Its members", *scores(joined.members_, test, target), ""],
            ]
    print_table("On a cluster", ["", "Model", "Error, %", "Log-loss", "AUC", "Seconds"], lines)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
