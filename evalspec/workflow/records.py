"""Every way in which two records differ, to the tolerance that holds across machines."""

import json
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple, replace

from evalspec.record import Definition, Estimate, Finding, Results

TOLERANCE = 1e-9

_ABSENT = object()
_NAMING_FIELDS = ("code", "text", "goal", "model", "by", "class_", "id")  # they tell a list's entries apart
_IN_BULK = ("curves", "tree")  # thousands of numbers that move together


class Difference(NamedTuple):
    line: str
    in_wording: bool = False  # evalspec's own prose, which a release may change
    in_tie: bool = False  # where models agree on every row, 0.1.0 could record the root of a rounding error


def record_differences(recorded: Results, now: Results) -> list[Difference]:
    """One for each file, number and text that differs. Versions of software are no difference."""
    files = [
        *_file_differences(recorded.provenance.specs, now.provenance.specs),
        *_file_differences(recorded.provenance.files, now.provenance.files),
    ]
    old, new = (
        replace(each, provenance=replace(each.provenance, evalspec="", libraries={}, specs=[], files=[]))
        for each in (recorded, now)
    )
    blurs_ties = recorded.provenance.evalspec == "0.1.0"
    return files + [found for found in _differences(old, new, "") if not (found.in_tie and blurs_ties)]


def _file_differences(recorded: list[Any], now: list[Any]) -> Iterator[Difference]:
    old, new = _named(recorded, ("path", "role")), _named(now, ("path", "role"))
    for name in old | new:
        path = (old.get(name) or new[name]).path
        if name not in new:
            yield Difference(f"{path}: in the record, but not read now")
        elif name not in old:
            yield Difference(f"{path}: read now, but not in the record")
        elif (before := old[name].sha256) != (after := new[name].sha256):
            yield Difference(f"{path}: the content differs (SHA-256 {before[:12]} recorded, {after[:12]} now)")
        else:
            yield from _differences(old[name], new[name], path)


def _differences(old: Any, new: Any, where: str) -> Iterator[Difference]:
    if old == new:
        return
    if where.startswith(("comparisons", "requirements")) and _is_blurred_tie(old, new):
        mended = replace(old, standard_error=0.0, p_value=new.p_value, test=new.test)
        if mended != old:
            yield Difference(f"{where}: its standard error or its test differs", in_tie=True)
        old = mended
    if isinstance(old, Finding) and isinstance(new, Finding) and old.template != new.template:
        yield Difference(f"{where}: {_both(old.message, new.message)}", in_wording=True)
        yield from _differences(new.values | old.values, old.values | new.values, f"{where}.values")  # those in both
    elif isinstance(old, Struct) and isinstance(new, Struct):
        for key, before, after in zip(old.__struct_encode_fields__, astuple(old), astuple(new), strict=True):
            inside = f"{where}.{key}".removeprefix(".")
            found = list(_differences(before, after, inside))
            if found and _is_wording(new, key) and before and after:
                found = [Difference(found[0].line, in_wording=True)]
            elif key in _IN_BULK and len(found) > 1:
                found = [Difference(f"{found[0].line}; and {len(found) - 1:,} more in {inside}")]
            yield from found
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key, _ABSENT), new.get(key, _ABSENT), f"{where}.{key}")
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple):
        before, after = _named(old), _named(new)
        if before.keys() == after.keys() and list(before) != list(after):
            yield Difference(f"{where}: in another order")
        for name in before | after:
            yield from _differences(before.get(name, _ABSENT), after.get(name, _ABSENT), f"{where}[{name}]")
    elif isinstance(new, Struct | dict | list):
        yield Difference(f"{where}: not in the record")
    elif isinstance(old, Struct | dict | list):
        yield Difference(f"{where}: in the record, but not found now")
    elif not _close(old, new):
        yield Difference(f"{where}: {_both(old, new)}")


def _is_blurred_tie(old: Any, new: Any) -> bool:
    if not (isinstance(old, Estimate) and isinstance(new, Estimate)) or new.standard_error != 0:
        return False
    if old.standard_error is None or new.lower is None or new.upper is None:
        return False
    no_evidence = old.p_value is None or (new.p_value == 1 and 0.999 < old.p_value <= 1 and old.test == new.test)
    return no_evidence and 0 <= old.standard_error <= 1e-4 * (new.upper - new.lower)


def _is_wording(part: Struct, field: str) -> bool:
    """A custom metric has no meaning, and its formula is the spec's."""
    is_built_in = isinstance(part, Definition) and bool(part.meaning)
    return field == "reason" or (is_built_in and field in ("title", "formula", "meaning"))


def _named(entries: Any, fields: tuple[str, ...] = _NAMING_FIELDS) -> dict[str, Any]:
    """A list's entries by what they are about, so that one more or fewer does not shift the rest."""
    named: dict[str, Any] = {}
    for position, entry in enumerate(entries):
        parts = [getattr(entry, field, None) for field in fields] if isinstance(entry, Struct) else []
        name = ", ".join(_name(part) for part in parts if part is not None) or str(position)
        named[f"{name}, {position}" if name in named else name] = entry
    return named


def _name(part: Any) -> str:
    return " and ".join(f"{key} = {value}" for key, value in part.items()) if isinstance(part, dict) else str(part)


def _close(old: Any, new: Any) -> bool:
    """Whole numbers, such as counts of rows, must be equal."""
    kinds = {type(old), type(new)}
    return kinds in ({float}, {float, int}) and math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=TOLERANCE)


def _both(old: Any, new: Any) -> str:
    return f"{_shown(old)} recorded, {_shown(new)} now"


def _shown(value: Any) -> str:
    if value is _ABSENT:
        return "nothing"
    if isinstance(value, float):
        return f"{value:.12g}"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 160 else f"{text[:157]}..."
