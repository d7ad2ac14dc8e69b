"""Estimators that search for their own hyperparameters within a time limit."""

import json
from collections.abc import Iterable
from typing import Any, Self

from sklearn.base import clone, is_classifier
from sklearn.model_selection import ParameterGrid
from sklearn.utils.metaestimators import available_if

from . import _core, _declared
from ._base import Estimator, Job, estimator_of
from ._columns import Array
from ._declarations import CLASS_WEIGHT, DECISION_OPTIONS, Parameter, declare
from ._features import Features
from ._folds import order_column, refuse_time
from ._messages import progress_line
from ._options import Settings, options_of
from ._tasks import Classifier, Regressor, logarithms

# A combination of the grid's parameters, and the options in which it differs from the others.
Cell = tuple[dict[str, Any], Settings]

_OF_SEARCH = ("metric", "drop", "log", "folds", "split")

_PARAMETERS = (
    Parameter(
        "estimator",
        "Any",
        None,
        "One of Lamella's estimators, whose best trial is wanted. Its parameters that are not the "
        "defaults stay fixed. None gives the best mixture of nets, SVMs and linear models.",
    ),
    Parameter(
        "grid",
        "Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]] | None",
        None,
        "Values for some of the estimator's parameters, as GridSearchCV takes them.",
    ),
    Parameter("time", "None", None, "It means a time series, so it is refused. See order_by."),
)
_HELP = {
    "scale": "Whether the columns, and a regressor's target, are scaled. None scales them, unless "
    "X is a plain array and the estimator or the grid gives a kernel's gamma.",
    "time-limit": "Seconds for the search and the final fits together.",
    "validation": "The fraction of the rows that the search never sees, which give "
    "validation_score_. None is a fifth, up to 10,000. The model is then fitted to all the rows.",
    "checkpoint": "Keep the trials in this file.",
    "resume": "Continue from the trials in a checkpoint.",
}


def _declare(name: str, *own: Parameter, shared: Iterable[str] = ()) -> None:
    declare(
        name,
        "mlp",
        [*_PARAMETERS, *own],
        shared=[*_OF_SEARCH, "order-by", "checkpoint", "resume", "monotone", *shared],
        without=[each.name for each in options_of("mlp", {}, {}).values() if each.of_learner],
        defaults={"time_limit": 60, "scale": None},
        positional=["estimator", "grid"],
        helps=_HELP,
        loads=[],
    )


_declare("TunedClassifier", CLASS_WEIGHT, shared=DECISION_OPTIONS)
_declare("TunedRegressor")


def _given(estimator: Estimator) -> list[str]:
    """Returns the names of the parameters that differ from their defaults."""
    return [
        each.name
        for each in estimator._declaration.parameters
        if repr(getattr(estimator, each.name)) != repr(each.default)
    ]


class Search(Estimator):
    """The base of the tuned estimators. It turns `estimator` and `grid` into a search."""

    _takes_several_targets = True

    estimator: Any
    grid: Any
    order_by: Any
    time: None

    @property
    def best_estimator_(self) -> Any:
        """The same model as an estimator of its own kind, unless it mixes several."""
        if self._fitted().info.learner == "mixture":
            raise AttributeError("a mixture has members_ in place of best_estimator_")
        return self._member(self._model)

    def _member(self, model: _core.Model) -> Estimator:
        return estimator_of(model)

    def _is_one_fit(self) -> bool:
        return False

    def _exposure(self) -> Any:
        return getattr(self.estimator, "exposure", None)

    def _settings(self, features: Features) -> Settings:
        settings = super()._settings(features)
        del settings["learner"]
        settings.pop("order-by", None)
        refuse_time(self.time)
        if (own := self.estimator) is None:
            if self.grid:
                raise ValueError("a grid needs an estimator, whose parameters it names")
            return settings
        fits = isinstance(own, Estimator) and own._is_one_fit()
        if not fits or is_classifier(own) != is_classifier(self):
            raise TypeError(f"{type(self).__name__} cannot search for the options of {own!r}")
        self._refuse_shared(_given(own))
        if clashing := self._learner_parameters().intersection(_given(self)):
            raise ValueError(
                f"{min(clashing)} has another meaning in {type(own).__name__}, so "
                f"{type(self).__name__} cannot take it"
            )
        if self.scale is None and any(e._needs_unscaled(features) for e in self._candidates()):
            settings["scale"] = "none"
        return settings

    def _candidates(self) -> list[Estimator]:
        """Returns a copy of the estimator for each combination of the grid."""
        return [clone(self.estimator).set_params(**own) for own in ParameterGrid(self.grid or {})]

    def _learner_parameters(self) -> set[str]:
        """The parameters of `estimator` that are its learner's own, such as Winnow's threshold."""
        parameters = self.estimator._declaration.parameters
        return {each.name for each in parameters if each.option and each.option.of_learner}

    def _refuse_shared(self, names: Iterable[str]) -> None:
        if shared := (set(names) - self._learner_parameters()) & self.get_params(deep=False).keys():
            raise ValueError(
                f"give {min(shared)} to {type(self).__name__}, and not to its estimator or grid"
            )

    def _open_settings(self, features: Features, scale: bool) -> Settings:
        """Returns the estimator's options, less the defaults that the search is free to vary."""
        chosen: Settings = clone(self.estimator).set_params(scale=scale)._settings(features)
        usual = type(self.estimator)(scale=scale)._settings(features)
        fixed = self.estimator._declaration.settings
        # nu also chooses the kind of SVM.
        free = _core.ranges(chosen["learner"], fixed).keys() - {"nu", *fixed}
        return {k: v for k, v in chosen.items() if k not in free or v != usual.get(k)}

    def _cells(self, features: Features, scale: bool) -> tuple[Settings, list[Cell]]:
        """Returns the options that all the grid's combinations share, and each one's own."""
        combinations = list(ParameterGrid(self.grid))
        self._refuse_shared(name for combination in combinations for name in combination)
        each = [own.set_params(scale=scale)._settings(features) for own in self._candidates()]
        shared = {k: v for k, v in each[0].items() if all(own.get(k) == v for own in each)}
        rest = [{k: v for k, v in own.items() if k not in shared} for own in each]
        return shared, list(zip(combinations, rest, strict=True))

    def _run(self, job: Job) -> Self:
        cells: list[Cell] = []
        scale = job.settings.get("scale") != "none"
        if self.grid:
            shared, cells = self._cells(job.features, scale)
            job.settings = shared | job.settings
        elif self.estimator is not None:
            job.settings = self._open_settings(job.features, scale) | job.settings
        if job.settings.get("probability") == "false":  # the search turns it on if it must
            del job.settings["probability"]
        search = {name: job.settings.pop(name) for name in _OF_SEARCH if name in job.settings}
        if self.order_by is not None:
            search["order-by"] = order_column(job, self.order_by)
        learners = [job.settings["learner"]] if "learner" in job.settings else []
        options = [own for _, own in cells]
        with progress_line(self.verbose) as progress:
            model, text, summary, diagnostics, interruption = self._declaration.spelling.call(
                lambda: _core.tune(
                    job.table, job.options(), learners, options, search, self.n_jobs, progress
                )
            )
            if interruption is None or not self.__sklearn_is_fitted__():
                self._keep_search(model, job, json.loads(text), cells)
                self._keep_diagnostics(diagnostics)
                self.summary_ = summary
            if interruption is not None:
                raise interruption
            if progress:
                progress.summary = summary.splitlines()
        self._declaration.spelling.warn(diagnostics)
        return self

    def _keep_search(
        self, model: _core.Model, job: Job, found: dict[str, Any], cells: list[Cell]
    ) -> None:
        self._adopt(model)
        self.trials_ = found["search"]["trials"]
        if scores := found["validation"]:
            self.validation_scores_ = scores
            self.validation_score_ = scores["accuracy" if is_classifier(self) else "r2"]
        best = max(self.trials_, key=lambda trial: trial["share"])["options"]
        if cells:
            self.best_params_ = next(parameters for parameters, own in cells if own == best)
        elif self.estimator is not None:
            self.best_params_ = {
                each.name: getattr(estimator_of(model), each.name)
                for each in self.estimator._declaration.parameters
                if each.option and each.option.name in best
            }
            if "gamma" in best:  # gamma means nothing without the scaling that it was found for
                self.best_params_["scale"] = job.settings.get("scale") != "none"


def _has_probabilities(search: Any) -> bool:
    if search.__sklearn_is_fitted__():
        return bool(search._model.info.has_probabilities)
    rules = (search.threshold, search.threshold_for, search.costs)
    asked = search.metric == "log_loss" or any(rule is not None for rule in rules)
    return asked or search.estimator is None or hasattr(search.estimator, "predict_proba")


def _has_decisions(search: Any) -> bool:
    return hasattr(search.estimator, "decision_function") and not _has_probabilities(search)


class TunedClassifier(_declared.TunedClassifierParameters, Search, Classifier):
    """The best trial of an estimator, or the best mixture of several kinds, that time allows."""

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """Each class's probability, in the order of `classes_`."""
        return self._probabilities(X)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Any:
        """The logarithms of `predict_proba`."""
        return logarithms(self._probabilities(X))

    @available_if(_has_decisions)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        """Returns the decision function of `best_estimator_`."""
        self._fitted()
        decisions: Array = self.best_estimator_.decision_function(X)
        return decisions

    def _keep_search(self, model: _core.Model, job: Job, found: Any, cells: Any) -> None:
        super()._keep_search(model, job, found, cells)
        self._set_classes(job.classes)

    def _member(self, model: _core.Model) -> Estimator:
        estimator = estimator_of(model)
        assert isinstance(estimator, Classifier)
        estimator._set_classes(self._classes)
        return estimator


class TunedRegressor(_declared.TunedRegressorParameters, Search, Regressor):
    """The best trial of an estimator, or the best mixture of several kinds, that time allows."""
