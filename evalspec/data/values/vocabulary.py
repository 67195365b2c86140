"""The labels of all parts together."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from evalspec.arrays import Codes, Mask
from evalspec.data import arrow
from evalspec.data.arrow import Array
from evalspec.data.values.labels import united


class Vocabulary(Struct, frozen=True):
    """It stays in Arrow, since a column of ids or stray answers has as many labels as rows."""

    names: Array
    counts: Codes

    @staticmethod
    def merged(parts: Sequence[tuple[Array, Codes]]) -> "Vocabulary":
        codes, names = united([names for names, _ in parts])
        counts = np.zeros(len(names), np.int64)
        for own, (_, rows) in zip(codes, parts, strict=True):
            counts[own] += rows
        return Vocabulary(names, counts)

    def __len__(self) -> int:
        return len(self.names)

    def texts(self) -> list[str]:
        return list(self.names.to_pylist())

    def only(self, chosen: Mask) -> "Vocabulary":
        return Vocabulary(arrow.take(self.names, np.flatnonzero(chosen)), self.counts[chosen])

    def outside(self, labels: Sequence[str]) -> "Vocabulary":
        return self.only(arrow.positions(self.names, arrow.from_texts(labels)) < 0)

    def positions_in_any_case(self, labels: Sequence[str]) -> Codes:
        """Where each name is among the labels, or -1."""
        return arrow.positions(arrow.call("utf8_lower", self.names), arrow.call("utf8_lower", arrow.from_texts(labels)))

    def rows(self) -> dict[str, int]:
        return dict(zip(self.texts(), self.counts.tolist(), strict=True))

    def commonest(self, most: int) -> list[str]:
        """Equally common labels come in code point order, so that the order of the rows does not show."""
        ranks = arrow.to_numpy(arrow.call("array_sort_indices", self.names), np.int64, 0)
        order = ranks[np.argsort(-self.counts[ranks], kind="stable")]
        return list(arrow.take(self.names, order[:most]).to_pylist())
