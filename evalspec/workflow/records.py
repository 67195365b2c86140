"""Every way in which two records differ, to the tolerance that holds across machines."""

import json
import math
from collections.abc import Iterator
from typing import Any

import msgspec

from evalspec.record import Results

TOLERANCE = 1e-9

_ABSENT = object()
_NAMING_KEYS = ("code", "text", "goal", "model", "by", "class", "id")  # they tell a list's entries apart
_IN_BULK = ("curves", "tree")  # thousands of numbers that move together


def record_differences(recorded: Results, now: Results) -> list[str]:
    """One line for each file and number that differs. Versions of software are no difference."""
    old, new = msgspec.to_builtins(recorded), msgspec.to_builtins(now)
    lines: list[str] = []
    for record in (old, new):
        record["provenance"].pop("evalspec")
        record["provenance"].pop("libraries", None)
    for kind in ("specs", "files"):
        lines += _file_differences(old["provenance"].pop(kind), new["provenance"].pop(kind))
    return lines + list(_differences(old, new, ""))


def _file_differences(recorded: list[Any], now: list[Any]) -> Iterator[str]:
    old, new = _named(recorded, ("path", "role")), _named(now, ("path", "role"))
    for name in old | new:
        path = (old.get(name) or new[name])["path"]
        if name not in new:
            yield f"{path}: in the record, but not read now"
        elif name not in old:
            yield f"{path}: read now, but not in the record"
        elif (before := old[name]["sha256"]) != (after := new[name]["sha256"]):
            yield f"{path}: the content differs (SHA-256 {before[:12]} recorded, {after[:12]} now)"
        else:
            yield from _differences(old[name], new[name], path)


def _differences(old: Any, new: Any, where: str) -> Iterator[str]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            inside = f"{where}.{key}".removeprefix(".")
            lines = list(_differences(old.get(key, _ABSENT), new.get(key, _ABSENT), inside))
            if key in _IN_BULK and where.count(".") == 1 and len(lines) > 1:
                lines = [f"{lines[0]}; and {len(lines) - 1:,} more in {inside}"]
            yield from lines
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple):
        before, after = _named(old), _named(new)
        if before.keys() == after.keys() and list(before) != list(after):
            yield f"{where}: in another order"
        for name in before | after:
            yield from _differences(before.get(name, _ABSENT), after.get(name, _ABSENT), f"{where}[{name}]")
    elif _ABSENT in (old, new) and isinstance(new if old is _ABSENT else old, dict | list):
        yield f"{where}: {'not in the record' if old is _ABSENT else 'in the record, but not found now'}"
    elif not _close(old, new):
        yield f"{where}: {_shown(old)} recorded, {_shown(new)} now"


def _named(entries: Any, keys: tuple[str, ...] = _NAMING_KEYS) -> dict[str, Any]:
    """A list's entries by what they are about, so that one more or fewer does not shift the rest."""
    named: dict[str, Any] = {}
    for position, entry in enumerate(entries):
        parts = [entry[key] for key in keys if entry.get(key) is not None] if isinstance(entry, dict) else []
        name = ", ".join(map(_name, parts)) or str(position)
        named[f"{name}, {position}" if name in named else name] = entry
    return named


def _name(part: Any) -> str:
    return " and ".join(f"{key} = {value}" for key, value in part.items()) if isinstance(part, dict) else str(part)


def _close(old: Any, new: Any) -> bool:
    """Whole numbers, such as counts of rows, must be equal."""
    kinds = {type(old), type(new)}
    return kinds in ({float}, {float, int}) and math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=TOLERANCE)


def _shown(value: Any) -> str:
    if value is _ABSENT:
        return "nothing"
    if isinstance(value, float):
        return f"{value:.12g}"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 160 else f"{text[:157]}..."
