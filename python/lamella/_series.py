"""Forecasting a series with any of the estimators."""

import json
import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._columns import Array, with_offsets
from ._distributions import PredictsDistributions
from ._exports import Exports
from ._features import Features
from ._messages import Diagnostic
from ._nets import MLPRegressor
from ._options import join_list
from ._tasks import Classifier, Regressor

Names = str | Sequence[str]


def _listed(names: Names) -> str:
    return join_list([names] if isinstance(names, str) else names)


def _features(X: Any) -> Features:
    features = Features(X)
    features.columns = list(map(with_offsets, features.columns))
    return features


@dataclass(eq=False, repr=False)
class Forecaster(PredictsDistributions, Exports, BaseEstimator):
    """Learns to predict the next step of a time series, and forecasts any number of steps.

    Its methods take one table, with the times, the targets and any other columns. A frame
    whose index has the times needs `reset_index()`. `predict_interval` and the other methods of
    distributions look one step ahead, as `predict` does.

    Parameters
    ----------
    estimator : one of Lamella's regressors, default=None
        The model of the lags. None is `MLPRegressor()`. A classifier predicts just one step.
    time, target : str or list of str
        The columns with the time, and those to forecast.
    sequence : str, default=None
        The column that tells many series apart.
    ahead : str or list of str, default=()
        Columns whose future values are known. Of any other column it sees only the past.
    time_step, season, lags, horizon, linear_path
        As the command's options, where the first is `--step`. None follows from the data.
    """

    estimator: Regressor | Classifier | None = None
    _: KW_ONLY
    time: Names
    target: Names
    sequence: str | None = None
    ahead: Names = ()
    time_step: float | str | None = None
    season: int | None = None
    lags: int | None = None
    horizon: int | None = None
    linear_path: bool = True

    def fit(self, X: Any, y: None = None) -> Self:
        """Fits the model to the table. `y` is not used, since the targets are in it."""
        learner = MLPRegressor() if self.estimator is None else clone(self.estimator)
        if not isinstance(learner, Regressor | Classifier):
            raise TypeError("estimator must be one of Lamella's regressors or classifiers")
        features = _features(X)
        given = {name: getattr(self, name) for name in ("sequence", "season", "lags", "horizon")}
        given["step"] = self.time_step
        settings = {name: str(value) for name, value in given.items() if value is not None}
        job = learner._first_job(features, learner._settings(features) | settings)
        job.settings |= {name: _listed(getattr(self, name)) for name in ("time", "target", "ahead")}
        regresses = isinstance(learner, Regressor)
        job.settings["task"] = "regression" if regresses else "classification"
        job.settings["linear-path"] = "yes" if self.linear_path and regresses else "no"
        if isinstance(learner, Classifier):
            job.settings |= learner._decision_rule({})
        self.estimator_ = learner._run(job)
        return self

    @property
    def diagnostics_(self) -> list[Diagnostic]:
        """The notes and warnings of the fit."""
        return self.estimator_.diagnostics_

    def predict(self, X: Any) -> Array:
        """Returns, for each row, the forecast from the rows before it."""
        values = self._call_model(lambda model, table, jobs: model.predict(table, jobs), X)
        return self.estimator_._joined_targets(values)

    def step(self, X: Any, state: _core.State) -> Array:
        """Takes the next rows of one live series, and gives each what `predict` would.

        Begin with a new `lamella.State()`, which is updated in place. A row with no target asks
        for a forecast, and may come again once the target is known.
        """
        values = self._call_model(lambda model, table, _: model.step(table, state), X)
        return self.estimator_._joined_targets(values)

    def forecast(self, X: Any, steps: int, interval: float | None = None) -> dict[str, Array]:
        """Returns the columns of `lamella forecast` by name, as `pandas.DataFrame` takes them.

        Rows after the last target give the columns that are known ahead.
        """
        header, names, times, targets = self._call_model(
            lambda model, table, jobs: model.forecast(table, steps, interval, jobs), X
        )
        series = self.estimator_._model.info.series
        assert series is not None
        columns = []
        if names:
            given = {str(name): name for name in X[series.sequence]}
            columns.append(np.array([given.get(name, name) for name in names]))
        kind = "datetime64" if series.has_dates else object if ":" in times[0] else float
        columns.append(np.array(times, dtype=kind))
        columns += [np.array(own[0]) for own in targets]
        columns += [np.array(end) for own in targets for end in own[1:] if end]
        return dict(zip(header, columns, strict=True))

    def backtest(self, X: Any, steps: int | None = None) -> dict[str, Any]:
        """Returns what `lamella evaluate --json` prints: the scores for each horizon."""
        settings = {} if steps is None else {"steps": str(steps)}
        text = self._call_model(lambda model, table, jobs: model.evaluate(table, settings, jobs), X)
        return dict(json.loads(text))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file, which `lamella.load` and the `lamella` command open."""
        check_is_fitted(self)
        self.estimator_.save(path)

    def _distributions(self, X: Any) -> list[_core.Distributions]:
        check_is_fitted(self)
        if not isinstance(self.estimator_, Regressor):
            raise ValueError("distributions are for regression, and this model predicts classes")
        return list(
            self._call_model(lambda model, table, jobs: model.distributions(table, jobs), X)
        )

    def _exported(self, X: Any, y: Any) -> tuple[_core.Model, _core.Table | None]:
        check_is_fitted(self)
        rows = None if X is None else self._call_model(lambda model, table, jobs: (table, []), X)
        return self.estimator_._model, rows

    def _call_model(self, method: Any, X: Any) -> Any:
        check_is_fitted(self)
        learner, features = self.estimator_, _features(X)
        table = _core.Table(True, learner._reading())
        categories = {name for name, kind in learner.column_kinds_.items() if kind == "category"}
        as_text = categories | {self.sequence or ""}
        ignored = {name for name, kind in learner.column_kinds_.items() if kind == "ignored"}
        features.without(ignored).add_to(table, features.training_names(), as_text=as_text)
        return learner._call_model(lambda: method(learner._model, table, learner.n_jobs))


def forecaster_of(learner: Any) -> Forecaster:
    """Wraps a fitted estimator whose model is of a time series."""
    info = learner._model.info
    series = info.series
    whole = Forecaster(
        clone(learner),
        time=series.time,
        target=[target.name for target in info.targets],
        sequence=series.sequence or None,
        ahead=series.ahead,
        season=series.season,
        lags=series.lags,
        linear_path=series.linear_path,
    )
    whole.estimator_ = learner
    return whole
