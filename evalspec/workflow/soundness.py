"""What is wrong with a stored record in itself, whatever a new run gives."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, replace

from evalspec.evaluation.rules import statuses_of, verdict
from evalspec.metrics.intervals.single import Estimates
from evalspec.record.types import Check, Results, Status
from evalspec.report.files.stored import Stored
from evalspec.report.wording import subject


class _Pairs(list[tuple[str, Any]]):
    """A JSON object as it is written."""


def stray_keys(stored: Stored) -> Iterator[str]:
    """Keys that reading passes over, though a person or another program would see them."""
    written = json.loads(stored.record, object_pairs_hook=_Pairs, parse_int=str, parse_float=str)
    return _stray_keys(written, stored.results, "")


def _stray_keys(written: Any, read: Any, where: str) -> Iterator[str]:
    if isinstance(written, _Pairs):
        known = (
            dict(zip(read.__struct_encode_fields__, astuple(read), strict=True)) if isinstance(read, Struct) else read
        )
        times = Counter(key for key, _ in written)
        for key, value in dict(written).items():
            inside = f"{where}.{key}".removeprefix(".")
            if times[key] > 1:
                yield f"{inside}: the key is given {times[key]} times"
            elif key not in known:
                yield f"{inside}: a key that this version of evalspec does not write"
            elif isinstance(value, list):
                yield from _stray_keys(value, known[key], inside)
    elif isinstance(written, list):
        for position, (value, part) in enumerate(zip(written, read, strict=True)):
            if isinstance(value, list):
                yield from _stray_keys(value, part, f"{where}[{position}]")


def contradictions(results: Results) -> Iterator[str]:
    """Each status that rests on an interval must follow from the recorded one, and the verdict from the statuses."""
    for check in results.requirements:
        is_withheld = check.difference is not None and check.difference.value is None
        if check.evidence == "plain" or check.status in ("skipped", "undefined") or is_withheld:
            continue
        if (status := _implied_status(check)) != check.status:
            name = ", ".join(filter(None, [check.text, subject(check)]))
            yield f'requirements[{name}].status: "{check.status}" recorded, but its own interval gives "{status}"'
    if (found := verdict(results.requirements)) != results.verdict:
        yield f'verdict: "{results.verdict}" recorded, but its own checks give "{found}"'


def _implied_status(check: Check) -> Status:
    if not (check.left and check.right and (gap := check.difference)):
        return "undefined"
    numbers = [check.left.value, check.right.value, gap.value, gap.lower, gap.upper]
    left, right, value, lower, upper = np.array(numbers, np.float64)[:, None]
    interval = replace(Estimates.bare(value), lower=lower, upper=upper)
    return statuses_of(check, left, right, interval)[0]
