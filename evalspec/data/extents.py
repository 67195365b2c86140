"""How far a column's numbers reach, and whether they are written in percent."""

from msgspec import Struct


class Extent(Struct, frozen=True):
    lowest: float
    highest: float
    in_percent: bool

    @property
    def is_shares(self) -> bool:
        return self.lowest >= -1 and self.highest <= 1

    def holds(self, value: float) -> bool:
        return self.lowest <= value <= self.highest

    def favours(self, reading: float, other: float) -> bool:
        """Whether one reading of a number lies among the column's values, and the other does not."""
        return self.holds(reading) and not self.holds(other)
