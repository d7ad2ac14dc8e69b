"""Explanations of a fitted estimator: reasons for rows, permutation importance and the report."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core, _targets
from ._columns import Array, codes_of
from ._features import add_column
from ._options import join_list


class Reasons(NamedTuple):
    """The reasons for predictions. Both arrays are rows x reasons, with the strongest first."""

    columns: Array
    effects: Array


class Importance(NamedTuple):
    """The permutation importance of each column, with the most important first."""

    metric: str
    columns: list[str]
    losses: Array  # how much worse the metric got
    errors: Array  # the standard errors of the losses


class Insights:
    """A mixin that gives every estimator `explain`, `importance` and `report`."""

    n_jobs: int | None
    _fitted: Callable[[], _core.Model]
    _table: Callable[[Any], tuple[_core.Table, int]]
    _call_model: Callable[..., Any]

    def explain(self, X: Any, reasons: int = 3) -> Any:
        """The columns that count most in each row's prediction, as `columns` and `effects`.

        An effect is what the row's value adds, compared with typical values from training, to a
        regression target or to the log-odds or score of a class. With two classes that class is
        `classes_[1]` in every row, and with more it is the row's predicted class. Several targets
        give a list. As in `importance`, unnamed columns count from 1.
        """
        if not 1 <= reasons <= 1000:
            raise ValueError("reasons must be from 1 to 1000")
        table, rows = self._table(X)
        each = [
            Reasons(np.array(columns, dtype=object).reshape(rows, -1), effects.reshape(rows, -1))
            for columns, effects in self._call_model(
                lambda: self._fitted().explain(table, reasons, self.n_jobs)
            )
        ]
        return each[0] if len(each) == 1 else each

    def importance(self, X: Any, y: Any, sample_weight: Any = None) -> Importance:
        """How much worse the score on these rows gets when each of X's columns is shuffled."""
        table, weight = self._labelled(X, y, sample_weight)
        settings = {"weight": weight, "importance": "true"}
        text = self._call_model(lambda: self._fitted().evaluate(table, settings, self.n_jobs))
        found = json.loads(text)["importance"]
        columns = found["columns"]
        figures = (np.array([c[key] for c in columns]) for key in ("importance", "standard_error"))
        return Importance(found["metric"], [column["name"] for column in columns], *figures)

    def report(
        self,
        X: Any,
        y: Any,
        path: str | os.PathLike[str],
        *,
        sample_weight: Any = None,
        surface: Sequence[str | int] = (),
        target: str = "",
        title: str = "",
    ) -> str:
        """Writes the page of `lamella report` for these rows, and returns its verdict.

        `surface` has the two columns of the decision surface, by name or by position from 0, and
        `target` names one of several. The page counts rows and unnamed columns from 1.
        """
        table, weight = self._labelled(X, y, sample_weight)
        settings = {
            "weight": weight,
            "surface": join_list(map(self._name_of, surface)),
            "target": target,
            "title": title,
        }
        html, verdict = self._call_model(
            lambda: self._fitted().report(table, settings, self.n_jobs)
        )
        try:
            _core.write_text(path, html)
        except ValueError as error:
            raise OSError(str(error)) from None
        return " ".join(verdict)

    def _name_of(self, column: str | int) -> str:
        if isinstance(column, str):
            return column
        features = [each for each in self._fitted().info.columns if each.is_feature]
        if features[0].kind not in ("sparse", "dense"):
            return features[column].name
        first = features[0].first_index if features[0].kind == "sparse" else 0
        return f"{features[0].name}[{first + column}]"

    def _labelled(self, X: Any, y: Any, sample_weight: Any) -> tuple[_core.Table, str]:
        """Returns a table of X, y and the weights, and the name of the weights' column if any."""
        table, rows = self._table(X)
        info = self._fitted().info
        targets = [each for each in info.targets if each.name]  # an outlier detector's has no name
        columns = _targets.columns_of(y, rows, len(targets) > 1, len(targets)) if targets else []
        for target, (_, column) in zip(targets, columns, strict=True):
            cells = codes_of(column) if target.classes else _targets.numbers(column)
            add_column(table, target.name, cells)
        if sample_weight is None:
            return table, ""
        name = "sample_weight" + "_" * max(len(column.name) for column in info.columns)
        add_column(table, name, _targets.weights(sample_weight, rows))
        return table, name
