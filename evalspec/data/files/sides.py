"""Opens everything that a spec reads."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from evalspec.data.faults import quoted
from evalspec.data.files.header import folded
from evalspec.data.files.open import Input, failing_in, open_files, open_frame
from evalspec.data.files.stacks import told_apart
from evalspec.data.planning.resolve import Side
from evalspec.diagnostics import DataError, Diagnostic
from evalspec.language.spec import Column, ColumnModel, Data, File, Spec, parts_of


def data_of(spec: Spec) -> Data:
    return spec.data or Data(())


def named_columns(spec: Spec) -> set[str]:
    """The folded name of every column of a file that the spec mentions: they tell a header from a title."""
    data = data_of(spec)
    made = [*(derive.column for derive in data.derives), data.into]
    made += spec.all_patterns
    unread = {column.name for column in made if column}
    return {folded(column.name) for column in parts_of(spec, Column) if column.name not in unread}


def open_sides(spec: Spec, frame: Any) -> list[Side]:
    """The data with any file to validate on, then each `join`, then each model's own file."""
    data, names = data_of(spec), named_columns(spec)
    stack: dict[Any, Input] = {}

    def add(file: File, opened: list[Input]) -> None:
        for each in opened:
            if stack.setdefault(each.path and each.path.resolve(), each) is not each:
                hint = "its rows would count twice" if each.role == "data" else "its rows would also train the models"
                raise DataError(Diagnostic(f"{quoted(each.name)} is already among the data's files", file.at, hint))

    if frame is not None:
        stack[None] = open_frame(frame, data.reading)
    elif not data.files:
        raise DataError(Diagnostic("there is no data", hint='add `data "FILE"` to the spec, or pass a table'))
    for file in data.files if frame is None else ():
        add(file, open_files(file, "data", data.reading, names, spec.folder))
    if spec.validation and (test := spec.validation.file):
        add(test, open_files(test, "test", replace(data.reading, sha256=None), names, spec.folder))

    sides = [Side(told_apart(list(stack.values())))]
    sides += [Side(open_files(join.file, "join", join.reading, names, spec.folder), join.keys) for join in data.joins]
    for model in spec.models:
        if isinstance(model, ColumnModel) and (own := model.source):
            sides.append(Side(open_files(own.file, "model", own.reading, names, spec.folder), own.keys, model.name))
    return sides


def look_further(sides: Sequence[Side]) -> None:
    """Have the files that lack a header look beyond their first rows for columns."""
    for each in (each for side in sides for each in side.inputs):
        if look := getattr(each.source, "look_further", None):
            with failing_in(each.shown):
                look()
