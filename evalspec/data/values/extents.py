"""How far a column's numbers reach, and whether they are written in percent."""

from msgspec import Struct


class Extent(Struct, frozen=True):
    lowest: float
    highest: float
    in_percent: bool

    @property
    def size(self) -> float:
        return max(-self.lowest, self.highest)

    def holds(self, value: float) -> bool:
        return self.lowest <= value <= self.highest

    def favours(self, reading: float, other: float) -> bool:
        """Whether one reading of a number lies among the column's values, and the other does not."""
        return self.holds(reading) and not self.holds(other)
