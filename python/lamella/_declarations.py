"""Which parameters each estimator has. Most are options, and take all else from the library."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ._options import NAMES, Option, Settings, in_python, options_of


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    default: Any
    help: str
    option: Option | None = None  # if the value just needs to be spelled for it


@dataclass(frozen=True)
class Declaration:
    learner: str
    settings: Settings  # that are the same for every fit
    parameters: tuple[Parameter, ...]
    positional: int  # so many of them, as in scikit-learn
    names: Mapping[str, str]  # of the options that have another here

    def docstring(self) -> str:
        lines = ["Parameters", "----------"]
        for each in self.parameters:
            lines.append(f"{each.name} : {each.annotation}, default={each.default!r}")
            lines += textwrap.wrap(each.help, 88, initial_indent="    ", subsequent_indent="    ")
        return "\n".join(lines)


CELLS = ("gru", "elman", "jordan", "gamma")
COLUMN_OPTIONS = ("ignore", "numbers", "categories", "dates", "symbols", "text", "images")
_COMMON_OPTIONS = (
    *("scale", "outliers", "validation", "time-limit", *COLUMN_OPTIONS, "decimal", "date-order"),
    *("word-ngrams", "char-ngrams", "vocabulary", "hash", "idf", "select", "select-count"),
    *("image-size", "colour", "merge-spellings"),
)
_RESTARTS = ("restarts", "restarts-keep")
_FILES = ("checkpoint", "resume", "trace")
_FOR_CLASSES = ("calibrate", "label-smoothing")
_NET_NAMES = {
    **NAMES,
    "learning-rate": "learning_rate_init",
    "min-improvement": "tol",
    "nesterov": "nesterovs_momentum",
    "tolerance": "relative_tol",
}

# Those whose meaning is scikit-learn's and not the option's. The estimators apply them.
_OWN = {
    each.name: each
    for each in [
        Parameter(
            "random_state",
            "int | RandomState | None",
            0,
            "Seeds the splits, the weights, the order and dropout. None draws a seed from NumPy.",
        ),
        Parameter(
            "n_jobs",
            "int | None",
            None,
            "Threads to use; the result is the same for any number. -1 is all the CPUs that the "
            "affinity and quota allow. So is None, except in a worker of joblib or Dask.",
        ),
        Parameter("verbose", "bool | int", False, "Whether to show progress, and then the notes."),
        Parameter(
            "class_weight",
            'Mapping[Any, float] | Literal["balanced"] | None',
            None,
            "Weights for the classes in the loss. balanced gives each the same total.",
        ),
        Parameter(
            "alpha",
            "float",
            0.0,
            "Adds half of this, times the sum of the squared weights, to the summed loss of a "
            "batch. As in scikit-learn, a batch_size of auto counts as 200 rows.",
        ),
        Parameter(
            "early_stopping",
            "bool",
            True,
            "Whether rows are held out to choose the epoch. False is a validation_fraction of 0.",
        ),
        Parameter(
            "kernel",
            'Literal["rbf", "linear", "poly", "sigmoid", "precomputed"] | Callable[..., Any]',
            "rbf",
            "With precomputed, X is the kernel matrix. A function takes two sets of rows, as "
            "they were given, and returns their matrix.",
        ),
        Parameter(
            "gamma",
            'float | Literal["scale", "auto"]',
            "scale",
            "The kernel's factor. auto is 1 / n_features. scale is 1 / (n_features * X.var()) on "
            "unscaled inputs, and otherwise follows the variance of the scaled ones.",
        ),
        Parameter(
            "decision_function_shape",
            'Literal["ovr", "ovo"]',
            "ovr",
            "Of more than two classes: a score for each, or the decision for each pair.",
        ),
        Parameter("cell", f"Literal{list(CELLS)}".replace("'", '"'), "gru", "What is fed back."),
        Parameter(
            "sequence",
            "str | int | None",
            None,
            "If X is a table: the column that tells its sequences apart. Their steps are in the "
            "order of the rows.",
        ),
        Parameter(
            "label_per",
            'Literal["sequence", "step"] | None',
            None,
            "What gets a label. None is the sequence, unless y has one for each step of a list, or "
            "changes within a sequence of a table.",
        ),
        Parameter("time", "None", None, "It means a series, so it is refused. See order_by."),
        Parameter("fit_intercept", "bool", True, "False is an intercept_scaling of 0."),
        Parameter(
            "penalty",
            'Literal["auto", "l2", "l1"] | None',
            "auto",
            "On the weights. l1 makes many of them zero, auto follows l1_ratio, and None is none.",
        ),
        Parameter("l1_ratio", "float", 0.0, "1 is the penalty l1. There is nothing between."),
        Parameter(
            "solver",
            "str",
            "lbfgs",
            "liblinear fits each class against the rest and penalises the intercept. Any other of "
            "scikit-learn's names gives the multinomial optimum, by Lamella's own solvers.",
        ),
        Parameter("warm_start", "bool", False, "Whether fit goes on from the last fit."),
        Parameter(
            "estimator",
            "Any",
            None,
            "One of Lamella's, whose best trial is wanted. Those of its parameters that are not "
            "the defaults stay as they are. None gives the best mixture of nets, SVMs and linear "
            "models.",
        ),
        Parameter(
            "grid",
            "Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]] | None",
            None,
            "Values for some of the estimator's parameters, as GridSearchCV takes them.",
        ),
    ]
}

_HELP = {
    "categories": "Columns to use as categories, whatever they look like.",
    "nu": "At most this share of the rows are margin errors, and at least this share are support "
    "vectors.",
    "net": "Any graph of layers in place of --hidden: a `lamella.Net`, a file, or its text.",
    "images": "Columns with the paths of images. Without it they are found if the files exist.",
    "keep-order": "Whether each epoch takes the rows in a new order.",
    "validation": "The share of the rows that give validation_score_ and choose a net's epoch. "
    "None is a fold for each member of an MLP, about a tenth for a Backprop net, and none for the "
    "others, which fit all the rows again after a share.",
}


def _declare(
    learner: str,
    own: Sequence[str],
    *,
    settings: Settings | None = None,
    common: Sequence[str] = (),
    without: Sequence[str] = (),
    defaults: Mapping[str, Any] | None = None,
    first: Sequence[str] = (),
    names: Mapping[str, str] = NAMES,
    losses: Mapping[str, str] | None = None,
    idle: Mapping[str, str] | None = None,
    helps: Mapping[str, str] = _HELP,
    kin: Sequence[str] = (),
) -> Declaration:
    settings, defaults = settings or {}, defaults or {}
    options = options_of(learner, settings, {"loss": losses or {}})
    for other in kin:  # their own options are passed on only if they are set
        theirs = options_of(other, settings, {}).items()
        options |= {
            name: replace(each, default="auto") for name, each in theirs if name not in options
        }
    chosen = [each for each in options.values() if each.of_learner]
    chosen += [options[name] for name in (*common, *_COMMON_OPTIONS)]
    parameters = {}
    for option in chosen:
        if option.name in without or option.name in settings:
            continue
        name = names.get(option.name, option.name.replace("-", "_"))
        default = defaults.get(name, option.value(option.default))
        annotation = option.annotation + (" | None" if default is None or name == "penalty" else "")
        text = in_python({**_HELP, **helps}.get(option.name, option.help), names)
        if default is None:
            text = re.sub(r"\b[Aa]uto\b", "None", text)
        elif name in defaults:
            text = re.sub(r" [^.]*\b[Aa]uto is .*", "", text)
        parameters[name] = Parameter(name, annotation, default, text, option)
    for name, reason in (idle or {}).items():
        parameters[name] = Parameter(name, "object", None, f"Has no effect: {reason}.")
    for name in (*own, "random_state", "n_jobs", "verbose"):
        option_of_name = parameters[name].option if name in parameters else None
        parameters[name] = replace(_OWN[name], option=option_of_name)
    ordered = [parameters.pop(name) for name in first] + list(parameters.values())
    return Declaration(learner, settings, tuple(ordered), len(first), names)


def _same_optimum(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "the optimum is the same either way")


def _net(learner: str, classes: bool) -> Declaration:
    return _declare(
        learner,
        ["alpha", "early_stopping", *(["class_weight"] if classes else [])],
        common=[*_RESTARTS, *_FILES, *(["threshold-for"] if classes else [])],
        without=["autoencode", "nu", *(["slope-weight"] if classes else _FOR_CLASSES)],
        defaults={"nesterovs_momentum": True} if learner == "mlp" else {},
        first=["hidden_layer_sizes", "activation"],
        names=_NET_NAMES,
        losses={"squared": "squared_error"},
    )


def _recurrent(classes: bool) -> Declaration:
    own = ["cell", "sequence", "label_per", "alpha", "early_stopping"]
    return _declare(
        "gru",
        [*own, *(["class_weight"] if classes else [])],
        kin=CELLS,
        common=[*_RESTARTS, "checkpoint", "resume", *(["threshold-for"] if classes else [])],
        without=["precision", "select", "select-count", *([] if classes else _FOR_CLASSES)],
        first=["cell", "hidden_layer_sizes"],
        names=_NET_NAMES,
        losses={"squared": "squared_error"},
        helps={
            "activation": "The hidden units, except in a gru. Auto is tanh.",
            "taps": "For gamma: the leaky units in the memory of each input. Auto is 8.",
            "context-decay": "For jordan: the share of the context that stays. Auto is 0.9.",
        },
    )


def _svm(*without: str, classes: bool = False, **more: Any) -> Declaration:
    for_classes = ["decision_function_shape", "class_weight"] if classes else []
    return _declare(
        "svm",
        ["kernel", "gamma", *for_classes],
        idle=_same_optimum("shrinking"),
        helps={
            "scale": "Whether the columns, and a regressor's target, are scaled. None scales a "
            "table. It takes a plain array as it is, as scikit-learn does, if gamma is given, or "
            "if an rbf kernel is clearly better that way on a sample of the rows."
        },
        common=["threshold-for"] if classes else [],
        without=["one-class", *without, *(["epsilon"] if classes else ["loss", "probability"])],
        **more,
    )


def _online(learner: str, *own: str, common: Sequence[str] = (), **more: Any) -> Declaration:
    return _declare(learner, [*own, "warm_start"], common=[*_RESTARTS, *_FILES, *common], **more)


def _search(classes: bool) -> Declaration:
    own = ["metric", "drop", "log", "folds", "split", "order-by", "checkpoint", "resume"]
    return _declare(
        "mlp",
        ["estimator", "grid", "time", *(["class_weight"] if classes else [])],
        common=[*own, *(["threshold-for"] if classes else [])],
        without=[name for name, each in options_of("mlp", {}, {}).items() if each.of_learner],
        defaults={"time_limit": 60, "scale": None},
        first=["estimator", "grid"],
        helps={
            "scale": "Whether the columns, and a regressor's target, are scaled. None scales them, "
            "unless X is a plain array and the estimator or the grid gives a kernel's gamma.",
            "time-limit": "Seconds for the search and the last fits together.",
            "validation": "The share of the rows that choose nothing and give validation_score_. "
            "None is a fifth, up to 10,000. The model is then fitted to all the rows.",
            "checkpoint": "Keep the trials in this file.",
            "resume": "Go on from the trials in a checkpoint.",
        },
    )


_SVM_DEFAULTS = {"C": 1.0, "degree": 3, "nu": 0.5, "max_iter": -1, "scale": None}

DECLARATIONS = {
    "MLPClassifier": _net("mlp", classes=True),
    "MLPRegressor": _net("mlp", classes=False),
    "BackpropClassifier": _net("backprop", classes=True),
    "BackpropRegressor": _net("backprop", classes=False),
    "RecurrentClassifier": _recurrent(classes=True),
    "RecurrentRegressor": _recurrent(classes=False),
    "Autoencoder": _declare(
        "mlp",
        ["alpha", "early_stopping"],
        settings={"autoencode": "true"},
        common=_FILES,
        without=[
            *("members", "twins", "embedding", "bend", "smooth-hidden", "loss", "slope-weight"),
            *("select", "select-count", *_FOR_CLASSES),
        ],
        first=["hidden_layer_sizes", "activation"],
        names=_NET_NAMES,
        helps={"nu": "The share of the held-out rows that count as outliers. Auto is 0.01."},
    ),
    "SVC": _svm("nu", classes=True, defaults=_SVM_DEFAULTS),
    "NuSVC": _svm("cost", "loss", classes=True, defaults=_SVM_DEFAULTS),
    "SVR": _svm("nu", defaults=_SVM_DEFAULTS),
    "NuSVR": _svm("epsilon", defaults=_SVM_DEFAULTS),
    "OneClassSVM": _svm(
        *("cost", "epsilon", "validation", "select", "select-count"),
        settings={"one-class": "true"},
        defaults={**_SVM_DEFAULTS, "nu": 0.1},
    ),
    "LinearSVC": _declare(
        "linear-svm",
        ["fit_intercept", "class_weight"],
        idle=_same_optimum("dual"),
        without=["epsilon"],
        first=["penalty", "loss"],
    ),
    "LinearSVR": _declare(
        "linear-svm",
        ["fit_intercept"],
        idle=_same_optimum("dual"),
        losses={"hinge": "epsilon_insensitive", "squared-hinge": "squared_epsilon_insensitive"},
    ),
    "LogisticRegression": _declare(
        "logistic",
        ["penalty", "l1_ratio", "solver", "fit_intercept", "class_weight"],
        idle=_same_optimum("dual", "warm_start"),
        common=["threshold-for"],
        first=["penalty"],
    ),
    "OnlineLogisticRegression": _online(
        *("logistic", "fit_intercept", "class_weight"),
        common=["threshold-for"],
        settings={"stream": "true"},
    ),
    "Perceptron": _online(
        "perceptron",
        "fit_intercept",
        "class_weight",
        defaults={"one_vs_rest": True},
        names={**NAMES, "min-improvement": "tol"},
    ),
    "Winnow": _online("winnow", "class_weight"),
    "LMSClassifier": _online("lms", "fit_intercept", "class_weight"),
    "LMSRegressor": _online("lms", "fit_intercept"),
    "TunedClassifier": _search(classes=True),
    "TunedRegressor": _search(classes=False),
}

# A model that can only predict.
_FOR_PREDICTING = ("merge_spellings", "decimal", "date_order", "n_jobs")
DECLARATIONS["MixedModel"] = replace(
    DECLARATIONS["SVC"],
    parameters=tuple(p for p in DECLARATIONS["SVC"].parameters if p.name in _FOR_PREDICTING),
)
