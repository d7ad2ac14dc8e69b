"""The base of all the estimators: fitting from parameters and data, and the fitted state."""

import errno
import functools
import inspect
import numbers
import os
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from . import _core, _targets
from ._columns import Array, codes_of
from ._declarations import COLUMN_OPTIONS, Declaration
from ._exports import Exports
from ._features import Features, Layout, add_column, columns_named, monotone_text, monotonic_cst
from ._insights import Insights
from ._messages import RawDiagnostic, progress_line, warn
from ._options import Settings, join_list

Result = TypeVar("Result")

# The estimators of this package, in the order of their definition.
_ESTIMATORS: list[type["Estimator"]] = []

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_UNCONVERGED = {
    "epochs": "it reached max_iter",
    "step_limit": "it reached max_iter; raise that, lower C or scale the inputs",
    "stalled": "rounding left the solver nothing to gain; lower C or raise tol",
    "time_limit": "it reached time_limit",
}


def fitted(compute: Callable[[Any], Any]) -> Any:
    """Makes a property that is cached until the next fit. It is read-only, as the model is."""

    @functools.wraps(compute)
    def get(self: Any) -> Any:
        name = compute.__name__
        if self._fitted().members:
            raise AttributeError(f"a joined model has no {name}; each of its members_ does")
        if name not in self._derived:
            self._derived[name] = compute(self)
        value = self._derived[name]
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
        return value

    return property(get)


class Job:
    """The table and the options for one call of the library's training, as they are assembled."""

    def __init__(
        self, features: Features, table: _core.Table, names: Iterable[str], settings: Settings
    ) -> None:
        self.features = features
        self.table = table
        self.settings = settings
        self.start: _core.Model | None = None  # the model that an online learner continues from
        self.more_to_come = False  # whether partial_fit may bring further rows
        self.target_names: list[str] = []
        self.classes: list[Array] = []  # the classes of each target
        self.labels: list[list[str]] = []  # the same classes as the model's text
        self.tags: Settings = {}
        self._taken = {name.casefold() for name in names}

    def add(self, name: str, cells: Any) -> str:
        """Adds a column beside the features, and returns its name, changed if that was taken."""
        while name.casefold() in self._taken:
            name += "_"
        self._taken.add(name.casefold())
        add_column(self.table, name, cells)
        return name

    def options(self) -> _core.TrainOptions:
        is_array = self.features.names is None and self.start is None
        options = _core.TrainOptions(self.settings, plain_numbers=is_array)
        options.labels, options.tags = self.labels, self.tags
        options.more_to_come = self.more_to_come
        if self.start is not None:
            options.start = self.start
        return options


class Estimator(Insights, Exports, BaseEstimator):
    """Turns parameters into options and X into a table, and holds the model that results."""

    _declaration: ClassVar[Declaration]
    _takes_several_targets: ClassVar[bool] = False
    __metadata_request__fit: ClassVar = {"groups": False}  # do not route a splitter's groups here

    scale: Any
    monotonic_cst: Any
    n_jobs: int | None
    verbose: bool | int
    random_state: int | np.random.RandomState | None

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if hasattr(cls, "_declaration") and cls.__module__.startswith(f"{__package__}."):
            cls.__doc__ = f"{inspect.cleandoc(cls.__doc__ or '')}\n\n{cls._declaration.docstring()}"
            _ESTIMATORS.append(cls)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fits the model.

        Parameters
        ----------
        X : array, sparse matrix, or a table of pandas, Polars or Arrow
            Columns may be numbers, categories, dates or text, and may have missing values.
        y : array or series
        sample_weight : array, optional
            A row of weight k counts as k rows.
        groups : array, optional
            Rows with the same value here are held out together.
        """
        return self._run(self._job(X, y, sample_weight, groups))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file, which `lamella.load` and the `lamella` command open."""
        check_is_fitted(self)
        if not os.path.isdir(os.path.dirname(path) or "."):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
        try:
            self._model.save(path)
        except ValueError as error:
            raise OSError(str(error)) from None

    @property
    def members_(self) -> list[Any]:
        """The estimators whose weighted mean this one is, after `lamella.join` or a search."""
        if not (members := self._fitted().members):
            raise AttributeError("only a joined model or a mixture has members_")
        return [self._member(member) for member in members]

    @property
    def shares_(self) -> Array:
        """The weight of each of `members_`."""
        if not (shares := self._fitted().shares):
            raise AttributeError("only a joined model or a mixture has shares_")
        return np.array(shares)

    # Training.

    def _is_one_fit(self) -> bool:
        """Whether the library can fit this estimator to any subset of rows, without Python."""
        return True

    def _needs_unscaled(self, features: Features) -> bool:
        """Whether a parameter was given that has scikit-learn's meaning only on unscaled X."""
        return False

    def _settings(self, features: Features) -> Settings:
        """Converts the parameters to options. A subclass applies its own parameters here."""
        settings = {"learner": self._declaration.learner, **self._declaration.settings}
        for each in self._declaration.parameters:
            value = getattr(self, each.name)
            if each.option and value is not None and each.option.name not in COLUMN_OPTIONS:
                settings[each.option.name] = each.option.spelled(value)
        if "monotone" in settings:
            settings["monotone"] = monotone_text(self.monotonic_cst, features.training_names())
        seed = self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(np.iinfo(np.int32).max)
        settings["seed"] = str(seed)
        # The library would take a word for a validation file, and never parses n_jobs.
        if not isinstance(getattr(self, "validation_fraction", None), numbers.Real | None):
            raise ValueError("validation_fraction must be a number or None")
        if not isinstance(self.n_jobs, numbers.Integral | None):
            raise ValueError("n_jobs must be a whole number or None")
        return settings

    def _job(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Job:
        features = Features(X, fewest_rows=2)
        job = self._first_job(features, self._settings(features))
        self._add_targets(job, y)
        self._add_roles(job, sample_weight, groups)
        return job

    def _first_job(self, features: Features, settings: Settings) -> Job:
        names = features.training_names()
        has_header = features.names is not None or features.is_sparse
        table = self._declaration.spelling.call(lambda: _core.Table(has_header, self._reading()))
        roles = self._roles(names)
        if np.ndim(self._exposure()) > 0:
            raise ValueError("exposure takes the name or the position of a column of X")
        for name in columns_named(self._exposure(), names, "exposure"):
            if roles.setdefault(name, "exposure") != "exposure":
                raise ValueError(f"{name!r} is in both {roles[name]} and exposure")
        if features.is_sparse:
            if roles:
                raise ValueError(f"{next(iter(roles.values()))} does not apply to a sparse matrix")
            features.add_as_sparse(table, names[0])
        else:
            declared = features.without(self._ignored(features)).add_to(
                table,
                names,
                as_text={name for name in names if roles.get(name) == "categories"}
                | features.long_integers()
                | {settings.get("sequence", "")},
                booleans_as_numbers=settings.get("scale") == "none",
            )
            roles = declared | roles
        for role in set(roles.values()):
            named = [name for name in roles if roles[name] == role]
            settings[role] = ",".join(named) if role == "exposure" else join_list(named)
        return Job(features, table, names, settings)

    def _exposure(self) -> Any:
        """Returns the name or position of the column of exposures, or None."""
        return getattr(self, "exposure", None)

    def _roles(self, names: list[str]) -> dict[str, str]:
        """Maps each column that a parameter such as `categories` names to that parameter."""
        roles: dict[str, str] = {}
        for role in COLUMN_OPTIONS:
            for name in columns_named(getattr(self, role), names, role):
                if roles.setdefault(name, role) != role:
                    raise ValueError(f"{name!r} is in both {roles[name]} and {role}")
        return roles

    def _ignored(self, features: Features) -> set[str]:
        roles = self._roles(features.training_names())
        return {name for name, role in roles.items() if role == "ignore"}

    def _reading(self) -> Settings:
        given = {"decimal": self.decimal, "date-order": self.date_order}
        given["merge-spellings"] = None if self.merge_spellings else "no"
        return {name: str(value) for name, value in given.items() if value is not None}

    def _add_targets(self, job: Job, y: Any) -> None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        rows, expected = job.features.rows, len(job.target_names)
        columns = _targets.columns_of(y, rows, self._takes_several_targets, expected)
        usual = "label" if job.features.is_sparse else "target"
        names = [name or usual for name, _ in columns]
        if len(columns) > 1:
            names = [name or f"{usual}_{i + 1}" for i, (name, _) in enumerate(columns)]
        names = job.target_names = job.target_names or names
        job.settings["target"] = join_list(
            job.add(name, self._target(job, i, column))
            for i, (name, (_, column)) in enumerate(zip(names, columns, strict=True))
        )

    def _target(self, job: Job, index: int, column: Any) -> Any:
        """Converts one column of y to the cells of the table."""
        raise NotImplementedError

    def _add_roles(self, job: Job, sample_weight: Any, groups: Any) -> None:
        rows = job.features.rows
        if sample_weight is not None:
            job.settings["weight"] = job.add("sample_weight", _targets.weights(sample_weight, rows))
        if np.isscalar(groups):
            raise TypeError("groups takes a value for each row, such as X[name]")
        if groups is not None:
            column = _targets.columns_of(groups, rows)[0][1]
            job.settings["group"] = job.add("groups", codes_of(column))

    def _run(self, job: Job) -> Self:
        spelling = self._declaration.spelling
        with progress_line(self.verbose) as progress:
            trained, interruption = spelling.call(
                lambda: _core.train(job.table, job.options(), self.n_jobs, progress)
            )
            # As on the command line, a run that was cut short does not replace a finished one.
            if interruption is None or not self.__sklearn_is_fitted__():
                self._keep(trained, job)
            if interruption is not None:
                raise interruption
            if progress:
                progress.summary = [f"{trained.model}; stop reason: {self.stop_reason_}"]
                progress.summary += [f"{d.severity}: {d.message}" for d in self.diagnostics_]
        spelling.warn(trained.diagnostics)
        if self._fell_short(trained, job):
            reason = _UNCONVERGED[self.stop_reason_]
            warn(ConvergenceWarning(f"{type(self).__name__} did not converge: {reason}"))
        return self

    def _fell_short(self, trained: _core.Trained, job: Job) -> bool:
        if self.stop_reason_ != "epochs":
            return self.stop_reason_ in _UNCONVERGED
        # Epochs that Lamella chose are a schedule, whereas the user's max_iter is a limit.
        limited = getattr(self, "max_iter", None) is not None and not job.more_to_come
        return limited and trained.kept_epoch in (0, trained.epochs)

    def _keep(self, trained: _core.Trained, job: Job) -> None:
        self._adopt(trained.model)
        self._keep_diagnostics(trained.diagnostics)
        self.n_iter_: Any = trained.epochs
        if trained.validation_score is not None:
            self.validation_score_ = trained.validation_score

    def _keep_diagnostics(self, diagnostics: list[RawDiagnostic]) -> None:
        self.diagnostics_ = [self._declaration.spelling.diagnostic(raw) for raw in diagnostics]
        self.notes_ = [each.message for each in self.diagnostics_]

    # The fitted state.

    def _adopt(self, model: _core.Model) -> None:
        """Replaces the fitted state with the attributes that follow from the model alone."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        self._model = model
        self._layout = Layout(model.info)
        self._derived: dict[str, Any] = {}
        self.n_features_in_ = self._layout.width
        if self._layout.is_named:
            self.feature_names_in_ = np.array(self._layout.names, dtype=object)
        self.stop_reason_ = model.info.stop_reason
        names = set(self._layout.names)
        self.column_kinds_ = {c.name: c.kind for c in model.info.columns if c.name in names}

    def _member(self, model: _core.Model) -> "Estimator":
        return self._like(model)

    def _like(self, model: _core.Model) -> Self:
        """Returns an estimator with the same parameters around another model."""
        other = type(self)(**self.get_params(deep=False))
        other._adopt(model)
        return other

    def _restore(self, settings: Settings) -> None:
        """Sets the parameters from the options in a model file. It inverts `_settings`."""
        for each in self._declaration.parameters:
            if each.option and settings.get(each.option.name, "auto") != "auto":
                setattr(self, each.name, each.option.value(settings[each.option.name]))
        if "monotone" in settings:
            self.monotonic_cst = monotonic_cst(settings["monotone"])
        self.random_state = int(settings["seed"])

    def _fitted(self) -> _core.Model:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._takes_several_targets
        return tags

    # Predicting.

    def _call_model(self, work: Callable[[], tuple[Result, list[RawDiagnostic]]]) -> Result:
        """Calls the fitted model. Each diagnostic that comes with the result is a warning."""
        result, diagnostics = self._declaration.spelling.call(work)
        if diagnostics:
            self._declaration.spelling.warn(diagnostics, notes_too=True)
        return result

    def _call_on_rows(
        self, method: Callable[..., tuple[Result, list[RawDiagnostic]]], X: Any
    ) -> Result:
        """Calls a method of the fitted model on the rows of X."""
        return self._call_model(lambda: method(self._rows(X), self.n_jobs))

    def _joined_targets(self, columns: list[Array]) -> Array:
        """Joins the library's predictions, one array for each target, as `predict` returns."""
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    def _rows(self, X: Any) -> Any:
        """Prepares X for prediction. A float array skips the checks, which cost more than a row."""
        layout = self._layout
        ready = type(X) is np.ndarray and X.ndim == 2 and X.dtype in _FLOATS and X.flags.aligned
        if ready and layout.takes_matrices and X.shape[1] == layout.width and len(X) > 0:
            return X
        return layout.rows(Features(X), type(self).__name__, self._reading())

    def _table(self, X: Any) -> tuple[_core.Table, int]:
        """Converts X to a table of the model's columns, and also returns the number of rows."""
        if self._fitted().info.settings.get("kernel") == "precomputed":
            raise ValueError("this needs a model of X's own columns, and not of a kernel's values")
        features = Features(X)
        return self._table_of(features), features.rows

    def _table_of(self, features: Features) -> _core.Table:
        return self._layout.table(features, type(self).__name__, self._reading())

    def _exported(self, X: Any, y: Any) -> tuple[_core.Model, _core.Table | None]:
        if X is None or y is None:
            return self._fitted(), None if X is None else self._table_of(Features(X))
        return self._fitted(), self._labelled(X, y, None)[0]


def estimator_of(model: _core.Model) -> Estimator:
    """Wraps a model of one learner in its estimator, with the parameters that training used."""
    info = model.info
    given = {name for name, value in info.settings.items() if value not in ("auto", "false")}

    def suitability(kind: type[Estimator]) -> tuple[int, int, bool]:
        same_task = issubclass(kind, ClassifierMixin) == bool(info.targets[0].classes)
        return len(kind._declaration.settings), len(kind._declaration.loads_if), same_task

    candidates = [
        kind
        for kind in _ESTIMATORS
        if info.learner in kind._declaration.loads
        and given.issuperset(kind._declaration.loads_if)
        and kind._declaration.settings.items() <= info.settings.items()
    ]
    estimator = max(candidates, key=suitability)()
    estimator._adopt(model)
    estimator._restore({**info.settings, **info.preparation, "seed": str(info.seed)})
    return estimator
