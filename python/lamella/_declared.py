"""For each estimator, a base class such as SVCParameters that holds its parameters.

`make docs` writes _declared.pyi, which spells them out for type checkers and editors.
"""

import dataclasses
import inspect

from ._declarations import DECLARATIONS, Declaration


def _make(name: str, declaration: Declaration) -> type:
    def document(cls: type) -> None:
        if cls.__module__.startswith(f"{__package__}."):
            cls.__doc__ = f"{inspect.cleandoc(cls.__doc__ or '')}\n\n{declaration.docstring()}"

    def on_subclass(cls: type, **keywords: object) -> None:
        super(made, cls).__init_subclass__(**keywords)
        document(cls)

    fields = [
        (
            each.name,
            each.annotation,
            dataclasses.field(default=each.default, kw_only=place >= declaration.positional),
        )
        for place, each in enumerate(declaration.parameters)
    ]
    namespace = {"_declaration": declaration, "__init_subclass__": classmethod(on_subclass)}
    made = dataclasses.make_dataclass(name, fields, namespace=namespace, eq=False, repr=False)
    made.__init__.__qualname__ = name.removesuffix("Parameters")  # type: ignore[misc]
    return made


for _name, _declaration in DECLARATIONS.items():
    globals()[f"{_name}Parameters"] = _make(f"{_name}Parameters", _declaration)
