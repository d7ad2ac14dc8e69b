"""A net as any graph of layers, and the rows that a window over letters makes."""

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
    """The layers for the parameter `net`. Each method returns a net with one more.

    >>> net = Net().dense("hidden", "input", units=3).dense("output", "hidden", "input")

    The methods and their keys are those of a net's file, whose text `str(net)` gives. `weights` and
    `mask` are arrays of units x inputs, and sizes are numbers or tuples.
    """

    text: str = ""

    def __str__(self) -> str:
        return self.text

    def dense(self, name: str, *sources: str, **keys: Any) -> "Net":
        """Units that each see all of the sources."""
        return self._add(name, "dense", sources, keys)

    def window(self, name: str, source: str, **keys: Any) -> "Net":
        """Units that slide over a sequence or an image, with the same weights at each position."""
        return self._add(name, "window", [source], keys)

    def max_pool(self, name: str, source: str, size: int | tuple[int, int]) -> "Net":
        """The largest value of each channel in each patch."""
        return self._add(name, "max_pool", [source], {"size": size})

    def mean_pool(self, name: str, source: str, size: int | tuple[int, int]) -> "Net":
        """The mean of each channel in each patch."""
        return self._add(name, "mean_pool", [source], {"size": size})

    def columns(self, name: str, *columns: str | int, **keys: Any) -> "Net":
        """Some of X's columns: by name, or by position from 0 if they have none."""
        named = [each if isinstance(each, str) else str(each + 1) for each in columns]
        return self._add(name, "columns", named, keys)

    def join(self, name: str, *sources: str, **keys: Any) -> "Net":
        """The sources side by side."""
        return self._add(name, "join", sources, keys)

    def sum(self, name: str, *sources: str, **keys: Any) -> "Net":
        """The sources added up, unit by unit."""
        return self._add(name, "sum", sources, keys)

    def _add(self, name: str, kind: str, sources: Iterable[str], keys: dict[str, Any]) -> "Net":
        items = [*map(_word, sources), *(f"{k}={_value(k, value)}" for k, value in keys.items())]
        return Net(f"{self.text}{_word(name)} = {kind}({', '.join(items)})\n")


def text_of(net: "Net | str | os.PathLike[str]") -> str:
    return str(net) if isinstance(net, Net) else _core.net_text(os.fspath(net))


def letter_windows(words: Iterable[str], size: int = 7) -> Array:
    """A row for each letter of each word, with its neighbours, which are "" beyond the ends."""
    return np.array(_core.windows([word or "" for word in words], size), dtype=object).reshape(
        -1, size
    )
