"""Training rows on their way down: who is at which node, and how they pass to the next level."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from evalspec.arrays import Codes, Floats
from evalspec.learners.coding import Coded
from evalspec.learners.examples import Subset, TooManyFractions
from evalspec.runs import number_keys, ranges

MOST_FRACTIONS = 20_000_000  # made by the tests of one level; or, if that is more,
FRACTIONS_PER_ROW = 10


class Entries(Struct, frozen=True):
    """A row that lacks a tested value is at several nodes, with a fraction of itself at each."""

    row: Codes
    node: Codes
    size: Floats | None  # copies × fraction; None is 1
    weight: Floats | None  # of each copy; None is 1

    @property
    def mass(self) -> Floats | None:
        if self.weight is None:
            return self.size
        return self.weight if self.size is None else self.size * self.weight

    def take(self, chosen: Codes, node: Codes | None = None) -> "Entries":
        """The chosen entries, at `node` if that is given."""
        return Entries(
            self.row[chosen],
            self.node[chosen] if node is None else node,
            None if self.size is None else self.size[chosen],
            None if self.weight is None else self.weight[chosen],
        )

    def at(self, node: Codes) -> "Entries":
        return Entries(self.row, node, self.size, self.weight)


def joined(parts: Sequence[Entries]) -> Entries:
    if len(parts) == 1:
        return parts[0]
    sizes = None
    if any(part.size is not None for part in parts):
        sizes = np.concatenate([np.ones(len(part.row)) if part.size is None else part.size for part in parts])
    weights = [part.weight for part in parts if part.weight is not None]
    return Entries(
        np.concatenate([part.row for part in parts]),
        np.concatenate([part.node for part in parts]),
        sizes,
        np.concatenate(weights) if weights else None,
    )


def at_roots(subsets: Sequence[Subset], weight: Floats | None) -> Entries:
    """Sample i at node i."""
    parts = []
    for root, subset in enumerate(subsets):
        each = None if weight is None else subset.mass(weight)
        if each is not None and subset.count is not None:
            each = each / subset.count
        parts.append(Entries(subset.rows.astype(np.intp), np.full(len(subset.rows), root), subset.count, each))
    return joined(parts)


def descend(coded: Coded, entries: Entries, feature: Codes, cut: Codes) -> tuple[Codes, Codes, Entries]:
    """Pass entries through their nodes' tests; those at a leaf, whose feature is -1, stay behind.

    Returns the parent and branch of each child that has rows, in that order, and the entries at those children.
    A nominal branch is a label's code; a numeric one is 0 for codes up to the cut, else 1.
    """
    if (feature < 0).any():
        entries = entries.take((feature >= 0)[entries.node].nonzero()[0])
    nominal = coded.nominal[feature] & (feature >= 0)
    width = np.where(nominal, coded.space[feature], 2)
    first_slot = width.cumsum() - width

    code = coded.codes.take((feature * coded.rows).take(entries.node) + entries.row)
    slot = (first_slot - nominal).take(entries.node)
    right = code > cut.astype(code.dtype).take(entries.node)
    slot += np.where(nominal.take(entries.node), code, right) if nominal.any() else right

    lacking = None
    if not code.all():
        known = code.astype(bool).nonzero()[0]
        lacking, entries, slot = entries.take((code == 0).nonzero()[0]), entries.take(known), slot[known]
    slots, child = number_keys(slot, int(width.sum()))
    parent = first_slot.searchsorted(slots, side="right") - 1
    entries = entries.at(child)
    if lacking is not None:
        entries = joined([entries, _shared_out(lacking, entries, parent, feature, coded.rows)])
    return parent, slots - first_slot[parent], entries


def _shared_out(lacking: Entries, known: Entries, parent: Codes, feature: Codes, rows: int) -> Entries:
    """Rows without the tested value enter every branch, in proportion to its known mass."""
    nodes = len(feature)
    mass = np.bincount(known.node, known.mass, len(parent))
    share = mass / np.bincount(parent, mass, nodes)[parent]
    children = np.bincount(parent, minlength=nodes)
    copies = children[lacking.node]
    if copies.sum() > max(MOST_FRACTIONS, FRACTIONS_PER_ROW * rows):
        raise TooManyFractions(int(np.bincount(feature[lacking.node], copies).argmax()))
    child = ranges((children.cumsum() - children)[lacking.node], copies)
    spread = lacking.take(np.arange(len(copies)).repeat(copies), child)
    size = share[child] if spread.size is None else share[child] * spread.size
    return Entries(spread.row, child, size, spread.weight)
