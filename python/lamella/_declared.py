"""For each declared estimator, a base class such as SVCParameters that holds its parameters.

`make docs` writes _declared.pyi, which spells these classes out for type checkers and editors.
"""

import dataclasses
import functools

from ._declarations import DECLARATIONS


@functools.cache
def __getattr__(name: str) -> type:
    estimator = name.removesuffix("Parameters")
    if estimator == name or estimator not in DECLARATIONS:
        raise AttributeError(f"no estimator has declared {name}")
    declaration = DECLARATIONS[estimator]
    fields = [
        (
            each.name,
            each.annotation,
            dataclasses.field(default=each.default, kw_only=place >= declaration.positional),
        )
        for place, each in enumerate(declaration.parameters)
    ]
    namespace = {"_declaration": declaration}
    made = dataclasses.make_dataclass(name, fields, namespace=namespace, eq=False, repr=False)
    made.__init__.__qualname__ = estimator  # type: ignore[misc]
    return made
