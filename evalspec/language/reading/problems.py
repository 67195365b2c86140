"""Collects a spec's errors, so that one run reports them all and none that merely follows from another."""

from collections.abc import Iterable, Mapping

from evalspec.diagnostics import Diagnostic, Place, SpecError
from evalspec.language.limits import MOST_ERRORS


class Refusal(Exception):
    """An error that ends the reading of one statement."""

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


def also_on(earlier: Place, here: Place, advice: str = "keep one") -> str:
    """The hint, shown at `here`, for something that is said twice."""
    where = f"line {earlier.line}" + ("" if earlier.path == here.path else f" of {earlier.path}")
    return f"it is also on {where}" + f": {advice}" * bool(advice)


def in_dependency_order(
    uses: Mapping[str, Iterable[str]], places: Mapping[str, Place], what: str, problems: Problems
) -> list[str]:
    """The keys of `uses`, as near to their own order as can be. Those in or after a circle are left out."""
    is_sound: dict[str, bool] = {}
    for root in uses:
        path = {} if root in is_sound else {root: iter(uses[root])}
        while path:
            name = next(reversed(path))
            used = next((used for used in path[name] if used in uses and used not in is_sound), None)
            if used is None:
                is_sound[name] = all(is_sound.get(used, used not in uses) for used in uses[name])
                del path[name]
            elif used in path:
                names = list(path)
                circle = " uses ".join([*names[names.index(used) :], used])
                problems.add(f'the {what} "{used}" is defined in terms of itself', places[used], circle)
            else:
                path[used] = iter(uses[used])
    return [name for name, sound in is_sound.items() if sound]
