"""What a user is told besides errors: warnings and progress."""

import contextlib
import inspect
import sys
import time
import warnings
from collections.abc import Iterator
from contextvars import ContextVar

Warned = list[tuple[str, type[Warning]]]

_collector: ContextVar[Warned | None] = ContextVar("collector", default=None)


class DataWarning(UserWarning):
    """Some data may not have been taken as it was meant, such as a level that is new."""


def warn(message: str, category: type[Warning]) -> None:
    """Points at the first line outside this package."""
    if (warned := _collector.get()) is not None:
        return warned.append((message, category))
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


@contextlib.contextmanager
def collected() -> Iterator[Warned]:
    """Holds back this thread's warnings, which catch_warnings cannot do beside other threads."""
    warned: Warned = []
    token = _collector.set(warned)
    try:
        yield warned
    finally:
        _collector.reset(token)


class ProgressLine:
    """One line that is redrawn in a terminal or a notebook. A log gets one every ten seconds."""

    BAR = 20
    WIDTH = 79  # a line that wrapped could not be redrawn

    def __init__(self) -> None:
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

    def close(self, lines: list[str]) -> None:
        wipe = f"\r{'':{self.WIDTH}}\r" if self._drawn else ""
        self._write(wipe + "".join(f"{line}\n" for line in lines))

    @staticmethod
    def _write(text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)
