"""Matches the spec's names for columns to a file's."""

import unicodedata
from collections.abc import Iterable


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def folded(name: str) -> str:
    return tidy(name).casefold()


class Header:
    def __init__(self, names: Iterable[str]) -> None:
        self.names = [tidy(name) for name in names]
        self._alike: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            self._alike.setdefault(folded(name), []).append(position)

    def find(self, name: str) -> list[int]:
        """The columns of that name, or else those that differ from it only in letter case.

        >>> header = Header(["a", " A", "b "])
        >>> header.find("A"), header.find("B"), header.find("c")
        ([1], [2], [])
        """
        alike = self._alike.get(folded(name), [])
        return [position for position in alike if self.names[position] == tidy(name)] or alike
