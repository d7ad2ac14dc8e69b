"""Declares the parameters of an estimator.

Most parameters are options of the library, which supplies their types, defaults and help. A
family's module calls `declare("SVC", ...)`, and then derives its estimator from
`_declared.SVCParameters`. That also makes `lamella.load` open the learner's models as that class.
"""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ._messages import Spelling
from ._options import NAMES, Option, Settings, options_of


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    default: Any
    help: str
    option: Option | None = None  # the option that receives the value, if there is one


@dataclass(frozen=True)
class Declaration:
    """The parameters of one estimator, and the learner that it trains."""

    learner: str
    settings: Settings  # the options that are the same for every fit
    parameters: tuple[Parameter, ...]
    positional: int  # how many parameters may be given by position, as in scikit-learn
    spelling: Spelling
    loads: Sequence[str]  # the learners whose saved models open as this estimator...
    loads_if: Sequence[str]  # ...provided that these options are set in the model

    def docstring(self) -> str:
        lines = ["Parameters", "----------"]
        for each in self.parameters:
            lines.append(f"{each.name} : {each.annotation}, default={each.default!r}")
            lines += textwrap.wrap(each.help, 88, initial_indent="    ", subsequent_indent="    ")
        return "\n".join(lines)


# By the name of the estimator.
DECLARATIONS: dict[str, Declaration] = {}

COLUMN_OPTIONS = ("ignore", "numbers", "categories", "dates", "symbols", "text", "images")
RESTART_OPTIONS = ("restarts", "restarts-keep")
DECISION_OPTIONS = ("threshold", "threshold-for", "costs")  # for a classifier with probabilities
# What a classifier leaves out of a learner that also does regression.
REGRESSION_OPTIONS = (
    *("distribution", "components", "huber-delta", "tweedie-power"),
    *(f"loss {word}" for word in ("absolute", "huber", "poisson", "gamma", "tweedie")),
)
FILE_OPTIONS = ("checkpoint", "resume", "trace")
_SHARED_OPTIONS = (
    *("scale", "outliers", "validation", "time-limit", *COLUMN_OPTIONS, "decimal", "date-order"),
    *("word-ngrams", "char-ngrams", "vocabulary", "hash", "idf", "select", "select-count"),
    *("image-size", "colour", "merge-spellings"),
)

EXPOSURE = Parameter(
    "exposure",
    "str | int | None",
    None,
    "The name or position of a column of X that the mean is proportional to, such as the time at "
    "risk. It is an offset and not a feature, and needs a loss with a log link.",
)
CLASS_WEIGHT = Parameter(
    "class_weight",
    'Mapping[Any, float] | Literal["balanced"] | None',
    None,
    "Weights for the classes in the loss. balanced gives each class the same total.",
)
_MONOTONE = Parameter(
    "monotonic_cst",
    "Mapping[Any, int | str] | Sequence[int] | None",
    None,
    "Monotone constraints, by a column's name or position, or for each column in turn. With 1 the "
    "prediction never falls as the column grows, with -1 it never rises, and 0 leaves it free. Of "
    "two classes, the prediction is the probability of the second.",
)
_THRESHOLD = Parameter(
    "threshold",
    "float | Mapping[Any, float] | None",
    None,
    "Of two classes, the second of classes_ is predicted at this probability or more. A mapping "
    "such as {label: 0.2} names the class.",
)
_COSTS = Parameter(
    "costs",
    "Mapping[tuple[Any, Any], float] | ArrayLike | None",
    None,
    "Misclassification costs. Each row is predicted as the class with the least expected cost. A "
    "mapping has keys (actual, predicted), and any other mistake costs 1. A matrix has a row for "
    "each actual class and a column for each predicted one, in the order of classes_.",
)
# By option, the parameters that take more than the option's text would suggest.
_RICHER_PARAMETERS = {"threshold": _THRESHOLD, "costs": _COSTS, "monotone": _MONOTONE}
_SHARED_PARAMETERS = (
    Parameter(
        "random_state",
        "int | RandomState | None",
        0,
        "Seeds the splits, the weights, the shuffling and dropout. None draws a seed from NumPy.",
    ),
    Parameter(
        "n_jobs",
        "int | None",
        None,
        "Threads to use; the result is the same for any number. -1 is all the CPUs that the "
        "affinity and quota allow. So is None, except in a worker of joblib or Dask.",
    ),
    Parameter("verbose", "bool | int", False, "Whether to show progress, and then the notes."),
)

# Help for the options whose own text does not suit Python.
_HELP = {
    "categories": "Columns to use as categories, whatever they look like.",
    "images": "Columns with the paths of images. Without it they are found if the files exist.",
    "keep-order": "Whether each epoch takes the rows in a new order.",
    "validation": "The fraction of the rows that give validation_score_ and choose a net's epoch. "
    "None is a fold for each member of an MLP, about a tenth for a Backprop net, and no rows for "
    "the other estimators, which are refitted to all the rows after a validation.",
}


def unused(name: str) -> Parameter:
    """A parameter that is accepted only because scikit-learn's estimator has it."""
    return Parameter(name, "object", None, "Has no effect: the optimum is the same either way.")


def declare(
    estimator: str,
    learner: str,
    own: Sequence[Parameter] = (),
    *,
    settings: Settings | None = None,
    shared: Sequence[str] = (),
    without: Sequence[str] = (),
    defaults: Mapping[str, Any] | None = None,
    positional: Sequence[str] = (),
    names: Mapping[str, str] = NAMES,
    losses: Mapping[str, str] | None = None,
    helps: Mapping[str, str] | None = None,
    variants: Sequence[str] = (),
    loads: Sequence[str] | None = None,
    loads_if: Sequence[str] = (),
) -> None:
    """Gives an estimator a parameter for each option of its learner, and for the shared options.

    Parameters
    ----------
    own : parameters with scikit-learn's meaning, which the estimator applies in `_settings`
    settings : options that are fixed, and so are no parameters
    shared : options of training to add
    without : options to leave out, or words of theirs, as in "loss huber"
    defaults : by parameter, the defaults that differ from the library's
    positional : the parameters that may be given by position, in their order
    names, losses : the parameters' names for options, and scikit-learn's names for losses
    helps : by option, text that replaces the library's help
    variants : other learners that the estimator can train; their options are parameters too
    loads : the learners whose models open as this estimator; by default all that it trains
    loads_if : options that such a model must have set, besides those in `settings`
    """
    settings, defaults, helps = settings or {}, defaults or {}, {**_HELP, **(helps or {})}
    options = options_of(learner, settings, losses or {})
    for variant in variants:  # their own options are passed on only if the user sets them
        for name, option in options_of(variant, settings, {}).items():
            options.setdefault(name, replace(option, default="auto"))
    spelling = Spelling(names, options)
    chosen = [option for option in options.values() if option.of_learner]
    parameters = {}
    for option in chosen + [options[name] for name in (*shared, *_SHARED_OPTIONS)]:
        if option.name in without or option.name in settings:
            continue
        words = {k: v for k, v in option.words.items() if f"{option.name} {k}" not in without}
        option = replace(option, words=words)
        name = spelling.name(option.name)
        default = defaults.get(name, option.value(option.default))
        annotation = option.annotation + (" | None" if default is None or name == "penalty" else "")
        text = helps.get(option.name) or spelling.text(option.help)
        if default is None:
            text = re.sub(r"\b[Aa]uto\b", "None", text)
        elif name in defaults:  # the sentence on the library's default does not apply
            text = re.sub(r" [^.]*\b[Aa]uto is .*", "", text)
        parameters[name] = Parameter(name, annotation, default, text, option)
    richer = [_RICHER_PARAMETERS[name] for name in shared if name in _RICHER_PARAMETERS]
    for each in (*own, *richer, *_SHARED_PARAMETERS):
        replaced = parameters.get(each.name, each)
        parameters[each.name] = replace(each, option=replaced.option)
    ordered = [parameters.pop(name) for name in positional] + list(parameters.values())
    DECLARATIONS[estimator] = Declaration(
        learner,
        settings,
        tuple(ordered),
        len(positional),
        spelling,
        (learner, *variants) if loads is None else loads,
        (*settings, *loads_if),
    )
