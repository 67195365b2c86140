"""Puts definitions after those that they use."""

from collections.abc import Iterable, Mapping

from evalspec.diagnostics import Place
from evalspec.language.reading.problems import Problems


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
