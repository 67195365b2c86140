"""From numbers to positions along an axis."""

from collections.abc import Iterable
from math import ceil, floor, log10

from msgspec import Struct

from evalspec.report.numbers import fixed, plain

_SUFFIXES = ((1e12, ""), (1e9, "G"), (1e6, "M"), (1e4, "k"))


class Scale(Struct, frozen=True):
    low: float
    high: float
    step: float

    def share(self, value: float) -> float:
        """How far along the axis `value` is, held within 0 and 1."""
        return min(max((value / 2 - self.low / 2) / (self.high / 2 - self.low / 2), 0.0), 1.0)

    def ticks(self) -> list[tuple[float, str]]:
        """Each round value's share of the axis, and its label."""
        first, last = ceil(self.low / self.step - 1e-6), floor(self.high / self.step + 1e-6)
        return [(self.share(i * self.step), self._label(i * self.step)) for i in range(first, last + 1)]

    def _label(self, value: float) -> str:
        if value == 0:
            return "0"
        largest = max(abs(self.low), abs(self.high))
        unit, suffix = next(((u, s) for u, s in _SUFFIXES if largest >= u), (1, ""))
        unit = 1e3 if suffix == "k" else unit
        if suffix and self.step >= unit / 100:
            return plain(value / unit) + suffix
        return fixed(value, -floor(log10(self.step) + 1e-9))


UNIT = Scale(0.0, 1.0, 0.2)


def scale_over(values: Iterable[float], *, steps: int = 5, widen: bool = True) -> Scale:
    """A scale that holds the values in at most about `steps` round steps; `widen` ends it on round values."""
    numbers = list(values)
    low, high = min(numbers, default=0.0), max(numbers, default=1.0)
    if high - low <= max(1e-11 * max(abs(low), abs(high)), 1e-300):
        margin = abs(low) / 10 if abs(low) > 1e-290 else 1.0
        low, high = (0.0, 1.0) if 0 <= low <= 1 else (low - margin, high + margin)
    rough = high / steps - low / steps
    power = 10.0 ** floor(log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * (1 - 1e-9))
    if widen and max(abs(low), abs(high)) < 1e300:
        low, high = floor(low / step + 1e-9) * step, ceil(high / step - 1e-9) * step
    return Scale(low, high, step)


def legible(ticks: list[tuple[float, str]], characters: int) -> list[tuple[float, str]]:
    """Every tick, or every second or third, so that their labels fit along an axis that many characters long."""
    if len(ticks) < 2:
        return ticks
    room = (ticks[1][0] - ticks[0][0]) * characters
    stride = ceil((max(len(label) for _, label in ticks) + 1) / room)
    zero = next((i for i, (_, label) in enumerate(ticks) if label == "0"), 0)
    return ticks[zero % stride :: stride]
