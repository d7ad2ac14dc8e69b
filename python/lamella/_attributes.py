"""Fitted attributes that are computed from the model when they are first read."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np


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
