"""Collects a spec's errors, so that one run reports them all and none that merely follows from another."""

from evalspec.diagnostics import Diagnostic, Place, SpecError
from evalspec.language.limits import MOST_ERRORS


class StatementError(Exception):
    """Ends the reading of one statement."""

    def __init__(self, message: str, place: Place, hint: str = "") -> None:
        self.diagnostic = Diagnostic(message, place, hint)


class Reported(Exception):
    """Ends the reading of a statement that rests on something already reported."""


class Problems:
    def __init__(self) -> None:
        self.failures = 0  # counts repeats and statements given up on too, to tell whether a step went well
        self.paths: list[str] = []  # of the spec's files, in the order in which their errors are listed
        self._found: dict[Diagnostic, None] = {}
        self._doubted: set[str] = set()

    def add(self, message: str, place: Place | None, hint: str = "") -> None:
        self.record(Diagnostic(message, place, hint))

    def record(self, diagnostic: Diagnostic) -> None:
        self.failures += 1
        if len(self._found) == MOST_ERRORS and diagnostic not in self._found:
            raise SpecError(*self._in_order(), Diagnostic(f"stopped after {MOST_ERRORS} errors"))
        self._found[diagnostic] = None

    def doubt(self, *subjects: str) -> None:
        """Note that a statement could not be read: by its keyword, and as `KEYWORD NAME` if it defines something."""
        self.failures += 1
        self._doubted.update(subjects)

    def doubts(self, *subjects: str) -> bool:
        """Whether the spec may say more about any of these than could be read."""
        return "use" in self._doubted or not self._doubted.isdisjoint(subjects)

    def raise_any(self) -> None:
        if self._found:
            raise SpecError(*self._in_order())

    def _in_order(self) -> list[Diagnostic]:
        rank = {path: index for index, path in enumerate(self.paths)}

        def position(diagnostic: Diagnostic) -> tuple[bool, int, int, int]:
            place = diagnostic.place or Place("")
            return not place.line, rank.get(place.path, 0), place.line, place.column

        return sorted(self._found, key=position)


def mention(earlier: Place, here: Place) -> str:
    """Where something else stands, for a message shown at `here`."""
    return f"line {earlier.line}" + ("" if earlier.path == here.path else f" of {earlier.path}")
