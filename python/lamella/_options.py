"""The library's options as scikit-learn parameters: their names, types and values."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core

# Option values by option name, spelled as on the command line.
Settings = dict[str, str]

# The parameter for each option that scikit-learn names differently. Any other option keeps its
# name, with underscores for hyphens.
NAMES = {
    "batch": "batch_size",
    "beta1": "beta_1",
    "beta2": "beta_2",
    "bias": "intercept_scaling",
    "cache": "cache_size",
    "cost": "C",
    "epochs": "max_iter",
    "group": "groups",
    "hidden": "hidden_layer_sizes",
    "keep-order": "shuffle",
    "learning-rate": "eta0",
    "monotone": "monotonic_cst",
    "optimizer": "solver",
    "patience": "n_iter_no_change",
    "schedule": "learning_rate",
    "seed": "random_state",
    "steps": "max_iter",
    "threads": "n_jobs",
    "tolerance": "tol",
    "validation": "validation_fraction",
    "weight": "sample_weight",
    "weight-penalty": "alpha",
}

# By option, the words that stand for other values in Python. Any other word is a string, with
# underscores for hyphens.
_VALUES: dict[str, dict[str, Any]] = {
    "activation": {"linear": "identity", "sigmoid": "logistic"},
    "embedding": {"0": 0, "4": 4, "8": 8, "16": 16},
    "keep-order": {"false": True, "true": False},
    "kernel": {"polynomial": "poly"},
    "output-activation": {"linear": "identity", "sigmoid": "logistic"},
    "scale": {"auto": True, "none": False},
    "threshold-for": {"none": None},
    "select": {"none": None},
    "char-ngrams": {"none": None},
    "hidden": {"none": ()},
    "smooth-hidden": {"none": ()},
}
_USUAL_VALUES = {"auto": None, "yes": True, "no": False, "true": True, "false": False}

# By the library's ValueKind: the annotation, and the type of each number in the value's text.
_TYPES: dict[_core.ValueKind, tuple[str, type | None]] = {
    _core.ValueKind.WHOLE: ("int", int),
    _core.ValueKind.WHOLE_PAIR: ("tuple[int, int]", int),
    _core.ValueKind.WHOLE_LIST: ("int | Sequence[int]", int),
    _core.ValueKind.REAL: ("float", float),
    _core.ValueKind.REAL_LIST: ("float | Sequence[float]", float),
    _core.ValueKind.SIZE: ("int | tuple[int, int]", int),
    _core.ValueKind.TEXT: ("str", None),
    _core.ValueKind.TEXT_LIST: ("Sequence[str]", None),
    _core.ValueKind.COLUMN: ("str", None),
    _core.ValueKind.COLUMN_LIST: ("Sequence[str | int]", None),
    _core.ValueKind.FILE: ("str | PathLike[str]", None),
    _core.ValueKind.NET: ("Net | str | PathLike[str]", None),
}


def join_list(items: Iterable[object]) -> str:
    """Spells a list as the library does: with commas, and a backslash before a comma in an item."""
    return ",".join(re.sub(r"[\\,]", r"\\\g<0>", str(item)) for item in items)


def split_list(text: str) -> list[str]:
    return [re.sub(r"\\(.)", r"\1", item) for item in re.findall(r"(?:\\.|[^,])+", text)]


def _literal(values: Sequence[Any]) -> str:
    return f"Literal{list(values)}".replace("'", '"')


@dataclass(frozen=True)
class Option:
    """One of the library's options. It converts between the option's text and a Python value."""

    name: str
    kind: _core.ValueKind
    help: Sequence[str]  # in pieces, as Spelling.text takes them
    default: str
    of_learner: bool  # as opposed to an option that all learners share
    words: Mapping[str, Any]  # the Python value of each word that the option accepts

    @property
    def annotation(self) -> str:
        values = [value for value in self.words.values() if value is not None]
        if self.kind not in _TYPES:
            return "bool" if all(isinstance(v, bool) for v in values) else _literal(values)
        strings = [value for value in values if isinstance(value, str)]
        return _TYPES[self.kind][0] + (f" | {_literal(['auto', *strings])}" if strings else "")

    @property
    def number_type(self) -> type | None:
        return _TYPES.get(self.kind, ("", None))[1]

    def value(self, text: str) -> Any:
        """Parses the option's text."""
        if text in self.words:
            return self.words[text]
        if (number := self.number_type) is None:
            return split_list(text) if self.kind == _core.ValueKind.COLUMN_LIST else text
        if self.kind == _core.ValueKind.SIZE and "x" in text:
            return tuple(map(number, text.split("x")))
        if self.kind in (_core.ValueKind.WHOLE, _core.ValueKind.REAL, _core.ValueKind.SIZE):
            return number(text)
        return tuple(map(number, text.split(",")))

    def spelled(self, value: Any) -> str:
        """Converts a value to the option's text. The library checks that text, so this does not."""
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if isinstance(value, list | tuple | range):
            if self.kind == _core.ValueKind.SIZE:
                return "x".join(map(str, value))
            return join_list(value) or "none"
        for word, meant in self.words.items():
            if type(meant) is type(value) and meant == value:
                return word
        return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def options_of(learner: str, settings: Settings, losses: Mapping[str, str]) -> dict[str, Option]:
    """Returns the options of a search, then those of the learner, and then the shared ones.

    `losses` gives scikit-learn's name for any of the learner's losses.
    """
    options: dict[str, Option] = {}
    for name, kind, choices, pieces, default, of_learner in _core.options(learner, settings):
        words = {word: _USUAL_VALUES.get(word, word.replace("-", "_")) for word in choices}
        words = {"auto": None, "": None, **words, **{**_VALUES, "loss": losses}.get(name, {})}
        if of_learner or name not in options or not options[name].of_learner:
            options[name] = Option(name, kind, pieces, default, of_learner, words)
    return options
