"""The library's diagnostics in Python's terms, warnings, and the progress line."""

import contextlib
import inspect
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeVar

from . import _core
from ._options import Option

Result = TypeVar("Result")

# A diagnostic as `_core` gives it: the severity, the code, and the message in pieces.
RawDiagnostic: TypeAlias = tuple[str, str, list[str]]

_collector: ContextVar[list[Warning] | None] = ContextVar("collector", default=None)

# Options that Python has as an estimator or a method. The key is the option's name, alone or with
# a value.
_COUNTERPARTS = {
    "activations": "transform",
    "autoencode": "Autoencoder",
    "one-class": "OneClassSVM",
    "task classification": "a classifier",
    "task regression": "a regressor",
    "time": "Forecaster's time",
}


class Diagnostic(NamedTuple):
    """A note, a warning or an error from the library."""

    severity: str  # "note", "warning" or "error"
    code: str  # such as "target-leak"; it stays the same when the message is reworded
    option: str | None  # the parameter concerned
    message: str


class DataWarning(UserWarning):
    """Some data may not have been read as it was meant, such as a category unseen in training.

    `code` names the kind of finding, and `option` is the parameter concerned, or None.
    """

    def __init__(self, message: str = "", code: str = "", option: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.option = option


@dataclass(frozen=True)
class Spelling:
    """How one estimator spells the options that the library's messages mention.

    A message comes in pieces, which alternate between plain text and the name of an option. Only
    the names are translated, so a user's own text, such as a column named "--time", stays as it is.
    """

    names: Mapping[str, str]  # the parameter for each option that has another name in Python
    options: Mapping[str, Option]

    def name(self, option: str) -> str:
        return self.names.get(option, option.replace("-", "_"))

    def text(self, pieces: Sequence[str]) -> str:
        mentions = zip(pieces[1::2], pieces[2::2], strict=True)
        return pieces[0] + "".join(self._mention(option, after) for option, after in mentions)

    def diagnostic(self, raw: RawDiagnostic) -> Diagnostic:
        severity, code, pieces = raw
        option = self.name(pieces[1]) if len(pieces) > 1 else None
        return Diagnostic(severity, code, option, self.text(pieces))

    def call(self, work: Callable[[], Result]) -> Result:
        """Returns work(). An error from the library is respelled, and gets `code` and `option`."""
        try:
            return work()
        except ValueError as error:
            if (raw := vars(error).pop("diagnostic", None)) is None:
                raise
            _, code, option, message = self.diagnostic(raw)
            respelled = ValueError(message)
            vars(respelled).update(code=code, option=option)
            raise respelled from None

    def warn(self, diagnostics: Iterable[RawDiagnostic], *, notes_too: bool = False) -> None:
        for severity, code, option, message in map(self.diagnostic, diagnostics):
            if notes_too or severity == "warning":
                warn(DataWarning(message, code, option))

    def _mention(self, name: str, after: str) -> str:
        """Spells an option and the text after it, which may begin with a value for the option."""
        word = after[1:].partition(" ")[0].rstrip(",;:.)") if after.startswith(" ") else ""
        rest = after[1 + len(word) :]
        if counterpart := _COUNTERPARTS.get(f"{name} {word}"):
            return counterpart + rest
        if counterpart := _COUNTERPARTS.get(name):
            return counterpart + after
        if option := self.options.get(name):
            if option.kind == _core.ValueKind.FLAG:
                return f"{self.name(name)}={option.value('true')}{after}"
            if word and (word in option.words or (option.number_type and word[0].isdigit())):
                with contextlib.suppress(ValueError):
                    return f"{self.name(name)}={option.value(word)!r}{rest}"
        return self.name(name) + after


def warn(warning: Warning) -> None:
    """Issues a warning that points at the first line outside this package."""
    if (warned := _collector.get()) is not None:
        return warned.append(warning)
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(warning, stacklevel=level)


@contextlib.contextmanager
def collected() -> Iterator[list[Warning]]:
    """Collects this thread's warnings in a list. Unlike catch_warnings, it is thread-safe."""
    warned: list[Warning] = []
    token = _collector.set(warned)
    try:
        yield warned
    finally:
        _collector.reset(token)


class ProgressLine:
    """A progress bar that is redrawn in a terminal or a notebook. A log gets a line every 10 s."""

    BAR = 20
    WIDTH = 79  # a line that wrapped could not be redrawn

    def __init__(self) -> None:
        self.summary: list[str] = []  # the lines that replace the bar when the work ends
        self._redraws = sys.stderr.isatty() or "ipykernel" in type(sys.stderr).__module__
        self._due = time.monotonic()
        self._drawn = False

    def __call__(self, fraction: float, line: str) -> None:
        if self._redraws:
            line = f"[{'#' * int(fraction * self.BAR):.<{self.BAR}}] {line}"
            self._write(f"\r{line:{self.WIDTH}.{self.WIDTH}}")
            self._drawn = True
        elif time.monotonic() >= self._due:
            self._due += 10
            self._write(f"{line}\n")

    def close(self) -> None:
        wipe = f"\r{'':{self.WIDTH}}\r" if self._drawn else ""
        self._write(wipe + "".join(f"{line}\n" for line in self.summary))

    @staticmethod
    def _write(text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)


def progress_line(verbose: bool | int) -> contextlib.AbstractContextManager[ProgressLine | None]:
    return contextlib.closing(ProgressLine()) if verbose else contextlib.nullcontext()
