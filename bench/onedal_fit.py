"""Times oneDAL's SVC at its best: onedal_fit.py DATA COST GAMMA."""

import json
import sys
import time
from itertools import product

import numpy as np
import sklearnex
from common import THREADS
from sklearn.datasets import load_svmlight_file
from sklearnex.svm import SVC

ROUNDS = 3
MOST_DENSE_BYTES = 4e9


def main() -> None:
    x, y = load_svmlight_file(sys.argv[1])
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    forms = ["sparse", "dense"] if 8 * x.shape[0] * x.shape[1] < MOST_DENSE_BYTES else ["sparse"]

    def seconds(form: str, precision: str, cache: int) -> float:
        inputs = x.astype(precision).toarray() if form == "dense" else x.astype(precision)
        svc = SVC(C=float(sys.argv[2]), gamma=float(sys.argv[3]), cache_size=cache, n_jobs=THREADS)
        start = time.perf_counter()
        with sklearnex.config_context(allow_sklearn_after_onedal=False):
            svc.fit(inputs, y)
        elapsed = time.perf_counter() - start
        assert hasattr(svc, "_onedal_estimator"), "scikit-learn's own solver ran"
        return elapsed

    tried = {way: seconds(*way) for way in product(forms, ["float32", "float64"], [200, 2000])}
    way = min(tried, key=tried.__getitem__)
    best = min(tried[way], *(seconds(*way) for _ in range(ROUNDS - 1)))
    result = {"seconds": best, "way": "{} {}, {} MB".format(*way), "version": sklearnex.__version__}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
