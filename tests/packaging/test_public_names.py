"""Users' programs rest on the lines of public_names.txt, so a release may add to it but never take from it.

After adding a name or an optional parameter: python tests/packaging/test_public_names.py
"""

import inspect
import re
from importlib import import_module
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

import tabletrace

MODULES = ("tabletrace.client", "tabletrace.post_training")
PINNED = Path(__file__).with_name("public_names.txt")


def signature(function):
    """Without annotations, since they name private aliases."""
    found = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in found.parameters.values() if each.name != "self"]
    return str(inspect.Signature(parameters))


def members(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("tabletrace.")]
    fields = cls.model_fields if issubclass(cls, BaseModel) else {}
    names = {name for base in ours for name in vars(base) if name == "__init__" or not name.startswith(("_", "model_"))}
    for name in sorted({*names, *fields}):
        # The clients' methods exist only on an instance.
        member = getattr(cls if fields else cls.__new__(cls), name, None)
        yield name + (signature(member) if callable(member) else "")
        for part in unnamed_models(fields[name].annotation) if name in fields else ():
            yield from (f"{name}.{each}" for each in members(part))


def unnamed_models(annotation):
    """Their fields are public though their own names are not."""
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        return [] if annotation.__name__ in import_module("tabletrace.client").__all__ else [annotation]
    return [model for part in get_args(annotation) for model in unnamed_models(part)]


def public_names():
    for module in map(import_module, MODULES):
        for name in sorted(module.__all__):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if not inspect.isclass(value):
                yield path + signature(value)
                continue
            bases = [
                b.__name__ for b in value.__mro__[1:] if b.__name__ in module.__all__ or b.__module__ == "builtins"
            ]
            yield f"{path}: {', '.join(bases)}"
            yield from (f"{path}.{member}" for member in members(value))


def test_the_public_names_and_their_signatures_are_the_pinned_ones():
    assert list(public_names()) == PINNED.read_text(encoding="utf-8").splitlines()


def test_the_package_names_its_public_modules():
    assert tuple(re.findall(r"`(tabletrace\.\w+)`", tabletrace.__doc__)) == MODULES


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in public_names()), encoding="utf-8")
