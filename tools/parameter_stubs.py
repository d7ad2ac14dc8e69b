"""Prints python/lamella/_declared.pyi from the declarations. `make docs` runs it."""

from lamella._declarations import DECLARATIONS

HEAD = """\
# `make docs` writes this file from the declarations.
# fmt: off
# ruff: noqa: E501

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Any, Literal

from numpy.random import RandomState
from numpy.typing import ArrayLike

from ._blueprint import Net"""


def main() -> None:
    print(HEAD)
    for name, declaration in sorted(DECLARATIONS.items()):
        print(f"\n@dataclass(eq=False, repr=False)\nclass {name}Parameters:")
        for place, each in enumerate(declaration.parameters):
            if place == declaration.positional:
                print("    _: KW_ONLY")
            print(f"    {each.name}: {each.annotation} = {each.default!r}".replace("'", '"'))


if __name__ == "__main__":
    main()
