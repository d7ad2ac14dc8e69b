"""The library's options as scikit-learn's parameters: their names, types, values and help."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _core

Settings = dict[str, str]

# Any other option keeps its name, with underscores.
NAMES = {
    "batch": "batch_size",
    "beta1": "beta_1",
    "beta2": "beta_2",
    "bias": "intercept_scaling",
    "cache": "cache_size",
    "cost": "C",
    "epochs": "max_iter",
    "hidden": "hidden_layer_sizes",
    "keep-order": "shuffle",
    "learning-rate": "eta0",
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

# Words that stand for other values here. Any other word has underscores for hyphens.
VALUES: dict[str, dict[str, Any]] = {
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

# By placeholder: the type, and that of a number within the text.
_TYPES: dict[str, tuple[str, type | None]] = {
    "N": ("int", int),
    "X": ("float", float),
    "N|full": ('int | Literal["auto", "full"]', int),
    "N|loo": ('int | Literal["loo"]', int),
    "FRACTION|FILE": ("float", float),
    "N,...|none": ("int | Sequence[int]", int),
    "FROM,TO|none": ("tuple[int, int]", int),
    "X,...": ("float | Sequence[float]", float),
    "COLUMN,...": ("Sequence[str | int]", None),
    "COLUMN": ("str", None),
    "NET": ("Net | str | PathLike[str]", None),
    "N|WxH": ("int | tuple[int, int]", None),
    "FILE": ("str | PathLike[str]", None),
}


def join_list(items: Iterable[object]) -> str:
    return ",".join(re.sub(r"[\\,]", r"\\\g<0>", str(item)) for item in items)


def split_list(text: str) -> list[str]:
    return [re.sub(r"\\(.)", r"\1", item) for item in re.findall(r"(?:\\.|[^,])+", text)]


@dataclass(frozen=True)
class Option:
    name: str
    placeholder: str
    help: str
    default: str
    of_learner: bool
    values: Mapping[str, Any] = field(default_factory=dict)

    @property
    def words(self) -> dict[str, Any]:
        """The value that each of its words stands for."""
        if not self.placeholder:
            return {"true": True, "false": False, **self.values}
        usual = {"auto": None, "": None, "yes": True, "no": False}
        choices = [] if self.placeholder in _TYPES else self.placeholder.split("|")
        own = {word: usual.get(word, word.replace("-", "_")) for word in choices}
        return {"auto": None, "": None, **own, **self.values}

    @property
    def annotation(self) -> str:
        if self.placeholder in _TYPES:
            return _TYPES[self.placeholder][0]
        values = [value for value in self.words.values() if value is not None]
        if all(isinstance(value, bool) for value in values):
            return "bool"
        return f"Literal{values}".replace("'", '"')

    def value(self, text: str) -> Any:
        if text in (words := self.words):
            return words[text]
        number = _TYPES.get(self.placeholder, ("", None))[1]
        if self.placeholder == "COLUMN,...":
            return split_list(text)
        if self.placeholder == "N|WxH":
            return tuple(map(int, text.split("x"))) if "x" in text else int(text)
        if number is None or text in ("full", "loo"):
            return text
        return tuple(map(number, text.split(","))) if "," in self.placeholder else number(text)

    def spelled(self, value: Any) -> str:
        """The library checks the text, so anything that is not understood is passed on as it is."""
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if isinstance(value, list | tuple | range):
            return (
                "x".join(map(str, value))
                if self.placeholder == "N|WxH"
                else join_list(value) or "none"
            )
        for word, meant in self.words.items():
            if type(meant) is type(value) and meant == value:
                return word
        return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def options_of(
    learner: str, settings: Settings, values: Mapping[str, Mapping[str, Any]]
) -> dict[str, Option]:
    """Those of a search, those of a learner, and then the common ones."""
    return {
        given[0]: Option(*given, values=values.get(given[0], VALUES.get(given[0], {})))
        for given in [*_core.search_options(), *_core.options(learner, settings)]
    }


def in_python(text: str, names: Mapping[str, str]) -> str:
    """Text about the command line, with parameters in the place of options."""
    phrases = {
        "--scale auto": "scale=True",
        "--scale none": "scale=False",
        "--keep-order": "shuffle=False",
        "--activations gives": "transform gives",
        "give train --time": "give a Forecaster --time",
        "give cv and tune": "give cross_validate and the tuned estimators",
        "give --group": "give fit the groups in",
        "--task regression": "a regressor",
        "--task classification": "a classifier",
        "--validation FRACTION or FILE": "validation_fraction",
    }
    for phrase, own in phrases.items():
        text = text.replace(phrase, own)
    # What is within quotes is the user's own text.
    return re.sub(
        r"(?<!\w)'[^']*'|--([a-z][a-z0-9-]*)",
        lambda found: names.get(found[1], found[1].replace("-", "_")) if found[1] else found[0],
        text,
    )
