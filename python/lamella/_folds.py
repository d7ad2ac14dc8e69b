"""Cross-validation, in which each fold also fits its own preprocessing."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.base import clone, is_classifier

from . import _core, _targets
from ._base import Estimator, Job
from ._columns import Array, read
from ._features import columns_named
from ._messages import progress_line
from ._options import join_list, split_list


@dataclass(frozen=True, repr=False)
class CrossValidation:
    """What `cross_validate` found. It prints as the summary of `lamella cv`.

    `scores` is the object of `lamella cv --json`. The arrays go through the rows in their order,
    once for each repeat. They lack rows that were never held out, so `rows` says which each is
    for. With a list of estimators, `predictions` and `ratings` are lists too.
    """

    summary: str
    scores: dict[str, Any]
    rows: Array
    folds: Array
    predictions: Any
    ratings: Any  # for a single target, each class's probability, or else its score

    def __repr__(self) -> str:
        return self.summary


def refuse_time(time: Any) -> None:
    if time is not None:
        raise ValueError(
            "time makes the rows a series, which cross-validation and a search do not take; give "
            "order_by for folds that go forward in time, or backtest a Forecaster"
        )


def order_column(job: Job, order_by: Any) -> str:
    """Returns the name of the column to order by. Values are added as a column that is no input."""
    if np.isscalar(order_by):
        return columns_named(order_by, job.features.training_names(), "order_by")[0]
    values = _targets.columns_of(order_by, job.features.rows)[0][1]
    name = job.add("order_by", read(values))
    job.settings["ignore"] = join_list([*split_list(job.settings.get("ignore", "")), name])
    return name


def cross_validate(
    estimators: Any,
    X: Any,
    y: Any,
    *,
    folds: int | Literal["loo"] = 5,
    repeats: int = 1,
    split: Literal["stratified", "shuffled", "forward"] | None = None,
    groups: Any = None,
    order_by: Any = None,
    time: None = None,
    sample_weight: Any = None,
    metric: str | None = None,
) -> CrossValidation:
    """Scores one of Lamella's estimators on folds, or compares a list of them on the same folds.

    Parameters
    ----------
    estimators : estimator, or a list of classifiers or of regressors
        The first gives the folds' `random_state`, `n_jobs`, `verbose` and the whole `time_limit`.
    folds : int or "loo"
        "loo" leaves out one row at a time, or one group.
    split : str, optional
        By default "stratified", or "forward" if there is an `order_by`.
    groups : array, optional
        Rows with the same value here are held out together.
    order_by : a column of X, or an array of dates or numbers, optional
        Each fold is then predicted from the rows before it.
    time : None
        It is refused, since it means a series, which `Forecaster.backtest` scores.
    metric : str, optional
        What a list is compared by, such as "log_loss" or "auc". By default, accuracy or RMSE.
    """
    refuse_time(time)
    several = isinstance(estimators, Sequence)
    given = list(estimators) if several else [estimators]
    if not given or not all(isinstance(each, Estimator) and each._is_one_fit() for each in given):
        raise TypeError(
            "cross_validate takes Lamella's estimators, but no search and no kernel function; "
            "scikit-learn's takes any"
        )
    if len({is_classifier(each) for each in given}) > 1:
        raise ValueError("the estimators must be all classifiers or all regressors")
    first = given[0]
    jobs = [clone(each)._job(X, y, sample_weight, groups) for each in given]
    settings = {"folds": folds, "repeats": repeats, "split": split, "metric": metric}
    spelled = {
        name: str(value).replace("_", "-") for name, value in settings.items() if value is not None
    }
    for job in jobs if order_by is not None else []:
        spelled["order-by"] = order_column(job, order_by)

    with progress_line(first.verbose) as progress:
        text, summary, places, outputs, diagnostics = first._declaration.spelling.call(
            lambda: _core.cross_validate(
                jobs[0].table, [job.options() for job in jobs], spelled, first.n_jobs, progress
            )
        )
    first._declaration.spelling.warn(diagnostics)

    scores = json.loads(text)
    rows, numbers = places.reshape(-1, 2).T
    order = np.lexsort((rows, numbers // scores["folds"]))
    predictions, ratings = [], []
    for columns, class_scores in outputs:
        if classes := jobs[0].classes:
            columns = [own.take(column) for own, column in zip(classes, columns, strict=True)]
        predictions.append((columns[0] if len(columns) == 1 else np.column_stack(columns))[order])
        ratings.append(class_scores[0][order] if len(classes) == 1 else None)
    return CrossValidation(
        summary,
        scores,
        rows[order],
        numbers[order] % scores["folds"],
        predictions if several else predictions[0],
        ratings if several else ratings[0],
    )
