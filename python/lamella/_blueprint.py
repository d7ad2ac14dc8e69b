"""`Net` builds a graph of layers, and `letter_windows` makes a row for each letter of a word."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._columns import Array


def _word(text: object) -> str:
    name = str(text)
    return name if name.isidentifier() else '"{}"'.format(name.replace('"', '""'))


def _value(key: str, value: Any) -> str:
    if key in ("weights", "biases", "mask"):
        return str(np.asarray(value, dtype=float).tolist())
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return _word(value) if isinstance(value, str) else "x".join(map(str, np.atleast_1d(value)))


@dataclass(frozen=True)
class Net:
    """A graph of layers, for the parameter `net`. Each method returns a copy with one more layer.

    >>> net = Net().dense("hidden", "input", units=3).dense("output", "hidden", "input")

    The methods and their keyword arguments match the layers and keys of a `.net` file, and
    `str(net)` gives that file's text. `weights` and `mask` are arrays of shape (units, inputs),
    and sizes are numbers or tuples.
    """

    text: str = ""

    def __str__(self) -> str:
        return self.text

    def dense(self, name: str, *sources: str, **keys: Any) -> "Net":
        """Add a fully connected layer over all the sources."""
        return self._add(name, "dense", sources, keys)

    def window(self, name: str, source: str, **keys: Any) -> "Net":
        """Add a convolution over a sequence or an image."""
        return self._add(name, "window", [source], keys)

    def max_pool(self, name: str, source: str, size: int | tuple[int, int]) -> "Net":
        """Add max pooling over patches of `size` that do not overlap."""
        return self._add(name, "max_pool", [source], {"size": size})

    def mean_pool(self, name: str, source: str, size: int | tuple[int, int]) -> "Net":
        """Add average pooling over patches of `size` that do not overlap."""
        return self._add(name, "mean_pool", [source], {"size": size})

    def columns(self, name: str, *columns: str | int, **keys: Any) -> "Net":
        """Select columns of X by name, or by position from 0 if X has no column names."""
        named = [each if isinstance(each, str) else str(each + 1) for each in columns]
        return self._add(name, "columns", named, keys)

    def join(self, name: str, *sources: str, **keys: Any) -> "Net":
        """Concatenate the sources."""
        return self._add(name, "join", sources, keys)

    def sum(self, name: str, *sources: str, **keys: Any) -> "Net":
        """Add the sources element by element, as in a residual connection."""
        return self._add(name, "sum", sources, keys)

    def _add(self, name: str, kind: str, sources: Iterable[str], keys: dict[str, Any]) -> "Net":
        items = [*map(_word, sources), *(f"{k}={_value(k, value)}" for k, value in keys.items())]
        return Net(f"{self.text}{_word(name)} = {kind}({', '.join(items)})\n")


def text_of(net: "Net | str | os.PathLike[str]") -> str:
    """Return the text of a net that is given as a `Net`, as text or as a path."""
    return str(net) if isinstance(net, Net) else _core.net_text(os.fspath(net))


def letter_windows(words: Iterable[str], size: int = 7) -> Array:
    """Return a row for each letter of each word, with its neighbours ("" beyond the ends)."""
    rows = _core.windows([word or "" for word in words], size)
    return np.array(rows, dtype=object).reshape(-1, size)
