"""Short ways to write specs in tests."""

from pathlib import Path

import pytest

from evalspec.diagnostics import SpecError
from evalspec.language.load import load_spec, spec_from_text
from evalspec.language.spec import Column, Label, MetricRef, Number

TASK = 'data "d.csv"\ntask binary\ntarget y\npositive 1\n'
BINARY = TASK + "model m { probability p; threshold 0.5 }\n"


def load(text, **options):
    return spec_from_text(text, folder=Path(), **options)


def load_files(files, **options):
    """The first of some files, by path, with the others there to be used."""

    def read(path):
        found = {Path(name).resolve(): text for name, text in files.items()}.get(path.resolve())
        if found is None:
            raise FileNotFoundError
        return found.encode()

    return load_spec(Path(next(iter(files))), read=read, **options)


def messages(text, **options):
    with pytest.raises(SpecError) as caught:
        load(text, **options)
    return [diagnostic.message for diagnostic in caught.value.diagnostics]


def tree(expression):
    """An expression as nested tuples."""
    match expression:
        case Number(value):
            return value
        case Column(name):
            return name
        case Label(text):
            return f'"{text}"'
        case MetricRef():
            return ":".join(filter(None, (expression.scope, expression.model, expression.name)))
    return expression.operator, *map(tree, expression.operands)
