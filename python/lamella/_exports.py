"""Exports a model to ONNX, C or LIBSVM, for use without Lamella."""

import os
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from . import _core
from ._columns import Array
from ._distributions import Numbers
from ._messages import Spelling
from ._options import join_list

_SPELLING = Spelling({"data": "X"}, {})


class Exports:
    """A mixin that gives every estimator `export` and `export_inputs`."""

    _exported: Callable[[Any, Any], tuple[_core.Model, _core.Table | None]]

    def export(
        self,
        path: str | os.PathLike[str],
        format: Literal["onnx", "c", "libsvm"] | None = None,
        *,
        prefix: str = "",
        quantize: Literal["int8"] | None = None,
        interval: float | None = None,
        quantiles: Numbers = (),
        X: Any = None,
        y: Any = None,
    ) -> list[str]:
        """Writes the files of `lamella export`, and returns its findings and then its notes.

        For a regressor, `interval` is a coverage that adds the outputs `lower` and `upper`. Each
        level of `quantiles` adds one such as `q_0.05`.

        X and y are the rows on which `quantize` reports the change in score. A LIBSVM export
        writes X as `svm-predict` needs it.
        """
        settings = {"format": format or "auto", "prefix": prefix, "quantize": quantize or "none"}
        if interval is not None:
            settings["interval"] = str(interval)
        if levels := join_list(np.ravel(quantiles)):
            settings["quantiles"] = levels
        model, rows = self._exported(X, y)
        findings, notes = _SPELLING.call(lambda: _core.export(model, path, settings, rows, None))
        return [*findings, *(_SPELLING.diagnostic(note).message for note in notes)]

    def export_inputs(self, X: Any) -> dict[str, Array]:
        """Returns the inputs of the ONNX or C export for these rows by name, except any state.

        Dates become seconds and text becomes token ids. onnxruntime takes the result as it is.
        """
        model, rows = self._exported(X, None)
        if rows is None:
            raise TypeError("X is None")
        return {
            name: np.array(cells, dtype=object)[:, np.newaxis] if isinstance(cells, list) else cells
            for name, cells in _core.export_inputs(model, rows).items()
        }
