"""Times boosted trees at their defaults, and scores them: boosted_fit.py PEER TASK TRAIN TEST.

Any further arguments are columns in which LightGBM's prediction must not fall.
"""

import json
import sys
import time

import catboost
import lightgbm
import pandas as pd
from common import THREADS
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error


def main() -> None:
    peer, task = sys.argv[1:3]
    regression = task == "regression"
    train, test = (pd.read_csv(path) for path in sys.argv[3:5])
    x, test_x = (frame.drop(columns="y") for frame in (train, test))
    words = list(x.select_dtypes(exclude="number"))
    for column in words:
        x[column], test_x[column] = (part[column].fillna("NA").astype(str) for part in (x, test_x))
    if peer == "catboost":
        kind = catboost.CatBoostRegressor if regression else catboost.CatBoostClassifier
        model = kind(cat_features=words, thread_count=THREADS, verbose=0, allow_writing_files=False)
    else:
        kind = lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier
        model = kind(n_jobs=THREADS, verbose=-1)
        if rising := sys.argv[5:]:
            model.set_params(monotone_constraints=[int(column in rising) for column in x])
        x, test_x = (part.astype(dict.fromkeys(words, "category")) for part in (x, test_x))

    start = time.perf_counter()
    model.fit(x, train["y"])
    result = {"seconds": time.perf_counter() - start}
    predicted = model.predict(test_x).ravel()
    if regression:
        result["error"] = root_mean_squared_error(test["y"], predicted)
    else:
        result["error"] = float((test["y"].to_numpy() != predicted).mean())
        result["log_loss"] = log_loss(test["y"], model.predict_proba(test_x), labels=model.classes_)
        if len(model.classes_) == 2:
            result["auc"] = roc_auc_score(test["y"], model.predict_proba(test_x)[:, 1])
    print(json.dumps(result))


if __name__ == "__main__":
    main()
