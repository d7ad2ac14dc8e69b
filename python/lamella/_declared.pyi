# `make docs` writes this file from the declarations.
# fmt: off
# ruff: noqa: E501

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Any, Literal

from numpy.random import RandomState

from ._blueprint import Net

@dataclass(eq=False, repr=False)
class MLPClassifierParameters:
    hidden_layer_sizes: int | Sequence[int] | None = None
    activation: Literal["relu", "silu", "logistic", "tanh", "identity"] | None = None
    _: KW_ONLY
    preset: Literal["fast", "balanced", "best"] = "balanced"
    members: int | None = None
    twins: bool | None = None
    embedding: Literal[0, 4, 8, 16] | None = None
    bend: float = 1.0
    smooth_hidden: int | Sequence[int] | None = None
    net: Net | str | PathLike[str] | None = None
    output_activation: Literal["softmax", "logistic", "tanh", "identity", "threshold"] | None = None
    loss: Literal["cross_entropy", "squared_error"] | None = None
    initial_range: float | None = None
    solver: Literal["sgd", "adam", "adamw"] = "adamw"
    learning_rate_init: float | None = None
    momentum: float | None = None
    beta_1: float | None = None
    beta_2: float | None = None
    learning_rate: Literal["constant", "decay"] = "decay"
    batch_size: int | Literal["auto", "full"] | None = None
    shuffle: bool = True
    precision: Literal["f32", "bf16"] | None = None
    weight_decay: float | None = None
    alpha: float = 0.0
    dropout: float | None = None
    label_smoothing: float | None = None
    averaging: float = 0.98
    max_iter: int | None = None
    n_iter_no_change: int | None = None
    stop_error: float = 0.0
    tol: float = 0.0
    calibrate: bool = True
    grow: int = 0
    prune: float = 0.0
    prune_by: Literal["weights", "units"] = "weights"
    restarts: int = 1
    restarts_keep: Literal["best", "mix"] = "best"
    checkpoint: str | PathLike[str] | None = None
    resume: str | PathLike[str] | None = None
    trace: str | PathLike[str] | None = None
    threshold_for: Literal["f1", "balanced_accuracy", "accuracy"] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    early_stopping: bool = True
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class MLPRegressorParameters:
    hidden_layer_sizes: int | Sequence[int] | None = None
    activation: Literal["relu", "silu", "logistic", "tanh", "identity"] | None = None
    _: KW_ONLY
    preset: Literal["fast", "balanced", "best"] = "balanced"
    members: int | None = None
    twins: bool | None = None
    embedding: Literal[0, 4, 8, 16] | None = None
    bend: float = 1.0
    smooth_hidden: int | Sequence[int] | None = None
    net: Net | str | PathLike[str] | None = None
    output_activation: Literal["softmax", "logistic", "tanh", "identity", "threshold"] | None = None
    loss: Literal["cross_entropy", "squared_error"] | None = None
    slope_weight: float | None = None
    initial_range: float | None = None
    solver: Literal["sgd", "adam", "adamw"] = "adamw"
    learning_rate_init: float | None = None
    momentum: float | None = None
    beta_1: float | None = None
    beta_2: float | None = None
    learning_rate: Literal["constant", "decay"] = "decay"
    batch_size: int | Literal["auto", "full"] | None = None
    shuffle: bool = True
    precision: Literal["f32", "bf16"] | None = None
    weight_decay: float | None = None
    alpha: float = 0.0
    dropout: float | None = None
    averaging: float = 0.98
    max_iter: int | None = None
    n_iter_no_change: int | None = None
    stop_error: float = 0.0
    tol: float = 0.0
    grow: int = 0
    prune: float = 0.0
    prune_by: Literal["weights", "units"] = "weights"
    restarts: int = 1
    restarts_keep: Literal["best", "mix"] = "best"
    checkpoint: str | PathLike[str] | None = None
    resume: str | PathLike[str] | None = None
    trace: str | PathLike[str] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    early_stopping: bool = True
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class BackpropClassifierParameters:
    hidden_layer_sizes: int | Sequence[int] | None = None
    activation: Literal["relu", "silu", "logistic", "tanh", "identity"] | None = None
    _: KW_ONLY
    members: int = 1
    twins: bool = False
    embedding: Literal[0, 4, 8, 16] = 0
    bend: float = 1.0
    smooth_hidden: int | Sequence[int] | None = None
    net: Net | str | PathLike[str] | None = None
    output_activation: Literal["softmax", "logistic", "tanh", "identity", "threshold"] | None = None
    loss: Literal["cross_entropy", "squared_error"] | None = None
    initial_range: float | None = None
    solver: Literal["sgd", "adam", "adamw"] = "adam"
    learning_rate_init: float | None = None
    momentum: float | None = None
    beta_1: float | None = None
    beta_2: float | None = None
    learning_rate: Literal["constant", "decay"] = "constant"
    batch_size: int | Literal["auto", "full"] = 32
    shuffle: bool = True
    precision: Literal["f32", "bf16"] | None = None
    weight_decay: float | None = None
    alpha: float = 0.0
    dropout: float = 0.0
    label_smoothing: float = 0.0
    averaging: float = 0.0
    max_iter: int = 200
    n_iter_no_change: int | None = None
    stop_error: float = 0.0
    tol: float = 0.0
    calibrate: bool = False
    grow: int = 0
    prune: float = 0.0
    prune_by: Literal["weights", "units"] = "weights"
    restarts: int = 1
    restarts_keep: Literal["best", "mix"] = "best"
    checkpoint: str | PathLike[str] | None = None
    resume: str | PathLike[str] | None = None
    trace: str | PathLike[str] | None = None
    threshold_for: Literal["f1", "balanced_accuracy", "accuracy"] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    early_stopping: bool = True
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class BackpropRegressorParameters:
    hidden_layer_sizes: int | Sequence[int] | None = None
    activation: Literal["relu", "silu", "logistic", "tanh", "identity"] | None = None
    _: KW_ONLY
    members: int = 1
    twins: bool = False
    embedding: Literal[0, 4, 8, 16] = 0
    bend: float = 1.0
    smooth_hidden: int | Sequence[int] | None = None
    net: Net | str | PathLike[str] | None = None
    output_activation: Literal["softmax", "logistic", "tanh", "identity", "threshold"] | None = None
    loss: Literal["cross_entropy", "squared_error"] | None = None
    slope_weight: float | None = None
    initial_range: float | None = None
    solver: Literal["sgd", "adam", "adamw"] = "adam"
    learning_rate_init: float | None = None
    momentum: float | None = None
    beta_1: float | None = None
    beta_2: float | None = None
    learning_rate: Literal["constant", "decay"] = "constant"
    batch_size: int | Literal["auto", "full"] = 32
    shuffle: bool = True
    precision: Literal["f32", "bf16"] | None = None
    weight_decay: float | None = None
    alpha: float = 0.0
    dropout: float = 0.0
    averaging: float = 0.0
    max_iter: int = 200
    n_iter_no_change: int | None = None
    stop_error: float = 0.0
    tol: float = 0.0
    grow: int = 0
    prune: float = 0.0
    prune_by: Literal["weights", "units"] = "weights"
    restarts: int = 1
    restarts_keep: Literal["best", "mix"] = "best"
    checkpoint: str | PathLike[str] | None = None
    resume: str | PathLike[str] | None = None
    trace: str | PathLike[str] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    early_stopping: bool = True
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class AutoencoderParameters:
    hidden_layer_sizes: int | Sequence[int] | None = None
    activation: Literal["relu", "silu", "logistic", "tanh", "identity"] | None = None
    _: KW_ONLY
    preset: Literal["fast", "balanced", "best"] = "balanced"
    net: Net | str | PathLike[str] | None = None
    output_activation: Literal["softmax", "logistic", "tanh", "identity", "threshold"] | None = None
    initial_range: float | None = None
    nu: float | None = None
    solver: Literal["sgd", "adam", "adamw"] = "adamw"
    learning_rate_init: float | None = None
    momentum: float | None = None
    beta_1: float | None = None
    beta_2: float | None = None
    learning_rate: Literal["constant", "decay"] = "decay"
    batch_size: int | Literal["auto", "full"] | None = None
    shuffle: bool = True
    precision: Literal["f32", "bf16"] | None = None
    weight_decay: float | None = None
    alpha: float = 0.0
    dropout: float | None = None
    averaging: float = 0.98
    max_iter: int | None = None
    n_iter_no_change: int | None = None
    stop_error: float = 0.0
    tol: float = 0.0
    grow: int = 0
    prune: float = 0.0
    prune_by: Literal["weights", "units"] = "weights"
    checkpoint: str | PathLike[str] | None = None
    resume: str | PathLike[str] | None = None
    trace: str | PathLike[str] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    early_stopping: bool = True
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class SVCParameters:
    _: KW_ONLY
    kernel: Literal["rbf", "linear", "poly", "sigmoid", "precomputed"] | Callable[..., Any] = "rbf"
    C: float = 1.0
    gamma: float | Literal["scale", "auto"] = "scale"
    degree: int = 3
    coef0: float | None = None
    loss: Literal["hinge", "squared_hinge"] | None = None
    probability: bool = False
    tol: float = 0.001
    max_iter: int = -1
    cache_size: float = 500.0
    threshold_for: Literal["f1", "balanced_accuracy", "accuracy"] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    shrinking: object = None
    decision_function_shape: Literal["ovr", "ovo"] = "ovr"
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class NuSVCParameters:
    _: KW_ONLY
    kernel: Literal["rbf", "linear", "poly", "sigmoid", "precomputed"] | Callable[..., Any] = "rbf"
    gamma: float | Literal["scale", "auto"] = "scale"
    degree: int = 3
    coef0: float | None = None
    nu: float = 0.5
    probability: bool = False
    tol: float = 0.001
    max_iter: int = -1
    cache_size: float = 500.0
    threshold_for: Literal["f1", "balanced_accuracy", "accuracy"] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    shrinking: object = None
    decision_function_shape: Literal["ovr", "ovo"] = "ovr"
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class SVRParameters:
    _: KW_ONLY
    kernel: Literal["rbf", "linear", "poly", "sigmoid", "precomputed"] | Callable[..., Any] = "rbf"
    C: float = 1.0
    gamma: float | Literal["scale", "auto"] = "scale"
    degree: int = 3
    coef0: float | None = None
    epsilon: float | None = None
    tol: float = 0.001
    max_iter: int = -1
    cache_size: float = 500.0
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    shrinking: object = None
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class NuSVRParameters:
    _: KW_ONLY
    kernel: Literal["rbf", "linear", "poly", "sigmoid", "precomputed"] | Callable[..., Any] = "rbf"
    C: float = 1.0
    gamma: float | Literal["scale", "auto"] = "scale"
    degree: int = 3
    coef0: float | None = None
    nu: float = 0.5
    tol: float = 0.001
    max_iter: int = -1
    cache_size: float = 500.0
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    shrinking: object = None
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class OneClassSVMParameters:
    _: KW_ONLY
    kernel: Literal["rbf", "linear", "poly", "sigmoid", "precomputed"] | Callable[..., Any] = "rbf"
    gamma: float | Literal["scale", "auto"] = "scale"
    degree: int = 3
    coef0: float | None = None
    nu: float = 0.1
    tol: float = 0.001
    max_iter: int = -1
    cache_size: float = 500.0
    scale: bool = True
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    shrinking: object = None
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class LinearSVCParameters:
    penalty: Literal["l2", "l1"] | None = "l2"
    loss: Literal["squared_hinge", "hinge"] = "squared_hinge"
    _: KW_ONLY
    C: float = 1.0
    intercept_scaling: float = 1.0
    tol: float = 0.001
    max_iter: int = 10000
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    dual: object = None
    fit_intercept: bool = True
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class LinearSVRParameters:
    _: KW_ONLY
    C: float = 1.0
    penalty: Literal["l2", "l1"] | None = "l2"
    intercept_scaling: float = 1.0
    tol: float = 0.001
    max_iter: int = 10000
    loss: Literal["squared_epsilon_insensitive", "epsilon_insensitive"] = "squared_epsilon_insensitive"
    epsilon: float = 0.0
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    dual: object = None
    fit_intercept: bool = True
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class LogisticRegressionParameters:
    penalty: Literal["l2", "l1"] | None = "l2"
    _: KW_ONLY
    C: float = 1.0
    intercept_scaling: float = 1.0
    tol: float = 0.001
    max_iter: int = 10000
    threshold_for: Literal["f1", "balanced_accuracy", "accuracy"] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    dual: object = None
    solver: object = None
    warm_start: object = None
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class OnlineLogisticRegressionParameters:
    _: KW_ONLY
    max_iter: int | None = None
    shuffle: bool = True
    initial_weights: float | Sequence[float] | None = None
    eta0: float | None = None
    intercept_scaling: float = 1.0
    batch_size: int | Literal["auto", "full"] = 1
    tol: float = 1e-09
    restarts: int = 1
    restarts_keep: Literal["best", "mix"] = "best"
    checkpoint: str | PathLike[str] | None = None
    resume: str | PathLike[str] | None = None
    trace: str | PathLike[str] | None = None
    threshold_for: Literal["f1", "balanced_accuracy", "accuracy"] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    fit_intercept: bool = True
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    warm_start: bool = False
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class PerceptronParameters:
    _: KW_ONLY
    max_iter: int | None = None
    shuffle: bool = True
    initial_weights: float | Sequence[float] | None = None
    eta0: float | None = None
    intercept_scaling: float = 1.0
    average: bool = True
    restarts: int = 1
    restarts_keep: Literal["best", "mix"] = "best"
    checkpoint: str | PathLike[str] | None = None
    resume: str | PathLike[str] | None = None
    trace: str | PathLike[str] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    tol: object = None
    fit_intercept: bool = True
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    warm_start: bool = False
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class WinnowParameters:
    _: KW_ONLY
    max_iter: int | None = None
    shuffle: bool = True
    initial_weights: float | Sequence[float] | None = None
    factor: float = 2.0
    threshold: float | None = None
    eliminate: bool = False
    negations: bool = False
    restarts: int = 1
    restarts_keep: Literal["best", "mix"] = "best"
    checkpoint: str | PathLike[str] | None = None
    resume: str | PathLike[str] | None = None
    trace: str | PathLike[str] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    warm_start: bool = False
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class LMSClassifierParameters:
    _: KW_ONLY
    max_iter: int | None = None
    shuffle: bool = True
    initial_weights: float | Sequence[float] | None = None
    eta0: float | None = None
    intercept_scaling: float = 1.0
    batch_size: int | Literal["auto", "full"] = 1
    tol: float = 1e-09
    restarts: int = 1
    restarts_keep: Literal["best", "mix"] = "best"
    checkpoint: str | PathLike[str] | None = None
    resume: str | PathLike[str] | None = None
    trace: str | PathLike[str] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    fit_intercept: bool = True
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    warm_start: bool = False
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class LMSRegressorParameters:
    _: KW_ONLY
    max_iter: int | None = None
    shuffle: bool = True
    initial_weights: float | Sequence[float] | None = None
    eta0: float | None = None
    intercept_scaling: float = 1.0
    batch_size: int | Literal["auto", "full"] = 1
    tol: float = 1e-09
    restarts: int = 1
    restarts_keep: Literal["best", "mix"] = "best"
    checkpoint: str | PathLike[str] | None = None
    resume: str | PathLike[str] | None = None
    trace: str | PathLike[str] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float | None = None
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    fit_intercept: bool = True
    warm_start: bool = False
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class TunedClassifierParameters:
    estimator: Any = None
    grid: Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]] | None = None
    _: KW_ONLY
    metric: Literal["accuracy", "balanced_accuracy", "auc", "f1", "log_loss", "rmse", "mae"] | None = None
    drop: bool = True
    log: str | PathLike[str] | None = None
    folds: int | Literal["loo"] | None = None
    split: Literal["stratified", "shuffled", "forward"] | None = None
    time: str | None = None
    checkpoint: str | PathLike[str] | None = None
    resume: str | PathLike[str] | None = None
    threshold_for: Literal["f1", "balanced_accuracy", "accuracy"] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float = 60
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class TunedRegressorParameters:
    estimator: Any = None
    grid: Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]] | None = None
    _: KW_ONLY
    metric: Literal["accuracy", "balanced_accuracy", "auc", "f1", "log_loss", "rmse", "mae"] | None = None
    drop: bool = True
    log: str | PathLike[str] | None = None
    folds: int | Literal["loo"] | None = None
    split: Literal["stratified", "shuffled", "forward"] | None = None
    time: str | None = None
    checkpoint: str | PathLike[str] | None = None
    resume: str | PathLike[str] | None = None
    scale: bool = True
    validation_fraction: float | None = None
    time_limit: float = 60
    ignore: Sequence[str | int] | None = None
    numbers: Sequence[str | int] | None = None
    categories: Sequence[str | int] | None = None
    dates: Sequence[str | int] | None = None
    symbols: Sequence[str | int] | None = None
    text: Sequence[str | int] | None = None
    images: Sequence[str | int] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    word_ngrams: int = 2
    char_ngrams: tuple[int, int] | None = None
    vocabulary: int | None = None
    hash: int = 0
    idf: bool = True
    select: Literal["filter", "forward", "backward"] | None = None
    select_count: int | None = None
    image_size: int | tuple[int, int] | None = None
    colour: bool | None = None
    random_state: int | RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

@dataclass(eq=False, repr=False)
class MixedModelParameters:
    _: KW_ONLY
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    n_jobs: int | None = None
