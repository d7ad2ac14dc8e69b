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
from sklearn.metrics import log_loss

import lamella
import lamella.dask

PARTITIONS = 4


def tables(folder: Path) -> list[tuple[str, Any, str]]:
    files = sorted((folder / "covertype").glob("*.csv.gz"))
    covertype = pd.concat(map(pd.read_csv, files), ignore_index=True)
    credit = pd.read_csv(folder / "give-me-some-credit" / "cs-training.csv.gz", index_col=0)
    return [("covertype", covertype, "Cover_Type"), ("credit", credit, "SeriousDlqin2yrs")]


def scores(estimators: list[Any], rows: Any, target: str) -> list[str]:
    """Of the best of them, by each measure."""
    error = min(np.mean(each.predict(rows) != rows[target]) for each in estimators)
    loss = min(log_loss(rows[target], each.predict_proba(rows)) for each in estimators)
    return [f"{100 * error:.2f}%", f"{loss:.4f}"]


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
                ["", "Its best member", *scores(joined.members_, test, target), ""],
            ]
    print_table("On a cluster", ["", "Model", "Test error", "Log-loss", "Seconds"], lines)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
