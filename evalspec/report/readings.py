"""How to show a check so that what is drawn is what decided it."""

from math import isclose

from msgspec import Struct

from evalspec.record import Check, Estimate
from evalspec.report.numbers import ends, places_against, usual_places

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_ZERO = Estimate(0.0, None, None, None)


class Reading(Struct, frozen=True):
    """`measured OPERATOR limit`. Where both sides are uncertain and intervals decide, it is their difference and 0."""

    measured: Estimate
    operator: str
    limit: Estimate
    is_difference: bool = False

    def places(self) -> int:
        """Enough decimal places that no rounded number falls on the wrong side of the limit."""
        numbers = ends(self.measured)
        is_count = bool(numbers) and numbers[0] > 1 and float(numbers[0]).is_integer() and is_exact(self.measured)
        least = 0 if is_count else usual_places(numbers)
        return least if self.limit.value is None else places_against(numbers, self.limit.value, least)


def is_exact(estimate: Estimate) -> bool:
    return estimate.value is not None and estimate.lower == estimate.upper


def read(check: Check) -> Reading | None:
    left, right, difference = check.left, check.right, check.difference
    if left is None or right is None:
        return None
    mirrored = is_exact(left) and not is_exact(right) and right.value is not None
    reading = Reading(right, _MIRRORED[check.operator], left) if mirrored else Reading(left, check.operator, right)
    if check.evidence == "plain" or difference is None or difference.lower is None or difference.upper is None:
        return reading
    measured, limit = reading.measured, reading.limit
    if not is_exact(limit) or limit.value is None:
        return Reading(difference, check.operator, _ZERO, is_difference=True)
    # The interval that decided can be wider than the metric's own, as under Bonferroni's rule.
    lower, upper = sorted(limit.value + (-x if mirrored else x) for x in (difference.lower, difference.upper))
    own = (measured.lower, measured.upper)
    if all(a is not None and isclose(a, b, rel_tol=1e-11) for a, b in zip(own, (lower, upper), strict=True)):
        return reading
    return Reading(Estimate(measured.value, lower, upper, None), reading.operator, limit)
