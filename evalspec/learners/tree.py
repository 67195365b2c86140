"""Applies a tree to rows."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from msgspec import Struct

from evalspec.arrays import Codes, Floats, Mask
from evalspec.learners.examples import Answers, Column, is_nominal, likeliest
from evalspec.learners.forest import Forest
from evalspec.learners.parallel import chunks, in_parallel
from evalspec.runs import ranges

AT_ONCE = 1 << 19  # rows × features, rows × classes, or shares of rows


class Travellers(Struct, frozen=True):
    """Rows at nodes. A row that lacks a tested value goes down every branch, in shares."""

    place: Codes  # among the rows asked about
    node: Codes
    share: Floats

    def __getitem__(self, chosen: Codes | Mask | slice) -> "Travellers":
        return Travellers(self.place[chosen], self.node[chosen], self.share[chosen])


def _joined(parts: Sequence[Travellers]) -> Travellers:
    return Travellers(*map(np.concatenate, zip(*((part.place, part.node, part.share) for part in parts), strict=True)))


class FittedTree(Struct, frozen=True):
    forest: Forest
    root: int
    classes: int

    def answer(self, columns: Sequence[Column], rows: Codes, *, scores: bool = True) -> Answers:
        forest = self.forest
        prediction = np.zeros(len(rows), dtype=forest.stats.value.dtype)
        strayed = np.full(len(rows), -1, dtype=np.int32)
        nominal = is_nominal(prediction)
        smoothed = np.zeros((len(rows), self.classes)) if nominal and scores else None

        def answer_chunk(chunk: slice) -> None:
            size = len(rows[chunk])
            blended, shares = np.zeros(size, dtype=bool), np.zeros((size, self.classes))
            for ended in self._travel(columns, rows[chunk], blend=True):
                feature, value = forest.feature[ended.node], forest.stats.value[ended.node]
                strayed[chunk][ended.place[feature >= 0]] = feature[feature >= 0]
                if not nominal:
                    np.add.at(prediction[chunk], ended.place, value * ended.share)
                    continue
                prediction[chunk][ended.place] = value
                in_shares = ended[ended.share < 1]
                blended[in_shares.place] = True
                self._add_classes(shares, in_shares, smoothing=0)
                if smoothed is not None:
                    self._add_classes(smoothed[chunk], ended, smoothing=1)
            if blended.any():
                prediction[chunk][blended] = likeliest(shares[blended])

        self._by_chunks(answer_chunk, len(rows), len(columns))
        return Answers(prediction, smoothed, strayed=strayed)

    def at_nodes(self) -> Answers:
        """For a row that ends at each node. The target must be nominal."""
        nodes = np.arange(len(self.forest.parent))
        smoothed = np.zeros((len(nodes), self.classes))
        self._add_classes(smoothed, Travellers(nodes, nodes, np.ones(len(nodes))), smoothing=1)
        return Answers(self.forest.stats.value, smoothed)

    def ends(self, columns: Sequence[Column], rows: Codes) -> Codes:
        """Each row's leaf, or the first test at which its value is missing or has no branch."""
        ends = np.empty(len(rows), dtype=np.intp)

        def end_chunk(chunk: slice) -> None:
            for ended in self._travel(columns, rows[chunk], blend=False):
                ends[chunk][ended.place] = ended.node

        self._by_chunks(end_chunk, len(rows), len(columns))
        return ends

    def _by_chunks(self, task: Callable[[slice], None], rows: int, features: int) -> None:
        step = max(AT_ONCE // max(features, self.classes, 16), 2048)
        in_parallel(task, chunks(rows, step), rows * features)

    def _travel(self, columns: Sequence[Column], rows: Codes, *, blend: bool) -> Iterator[Travellers]:
        """Where the rows end: at leaves, or at tests with no branch for them."""
        forest = self.forest
        table = np.empty((len(columns), len(rows)))
        for line, column in zip(table, columns, strict=True):
            values = column[rows]
            line[:] = np.where(values < 0, np.nan, values) if is_nominal(column) else values
        waiting = [Travellers(np.arange(len(rows)), np.full(len(rows), self.root), np.ones(len(rows)))]
        ended: list[Travellers] = []
        held = 0
        while waiting:
            here = waiting.pop()
            feature = forest.feature[here.node]
            if feature.min() < 0:
                ended.append(here[(feature < 0).nonzero()[0]])
                held += len(ended[-1].place)
                inner = (feature >= 0).nonzero()[0]
                here, feature = here[inner], feature[inner]
            if len(feature):
                value = table.ravel()[feature * len(rows) + here.place]
                onward = Travellers(here.place, self._children(here.node, value), here.share)
                if onward.node.min() < 0:
                    lacking = np.isnan(value) & blend
                    if len(feature) > 1 and len(feature) + forest.children[here.node[lacking]].sum() > 2 * AT_ONCE:
                        waiting += [here[: len(feature) // 2], here[len(feature) // 2 :]]
                        continue
                    ended.append(here[(onward.node < 0) & ~lacking])
                    held += len(ended[-1].place)
                    onward = _joined([onward[(onward.node >= 0).nonzero()[0]], self._shared_out(here[lacking])])
                waiting += [onward] if len(onward.place) else []
            if ended and (held > AT_ONCE or not waiting):
                yield _joined(ended)
                ended, held = [], 0

    def _shared_out(self, lacking: Travellers) -> Travellers:
        forest = self.forest
        copies = forest.children[lacking.node]
        child = ranges(forest.first_child[lacking.node], copies)
        share = (lacking.share / forest.stats.mass[lacking.node]).repeat(copies) * forest.stats.mass[child]
        return Travellers(lacking.place.repeat(copies), child, np.minimum(share, 1 - 1e-16))

    def _children(self, node: Codes, value: Floats) -> Codes:
        """The child that each value leads to: -1 if it is missing or has no branch."""
        forest = self.forest
        threshold = forest.threshold[node]
        child: Codes = forest.first_child[node] + (value > threshold)
        nominal = np.isnan(threshold).nonzero()[0]
        if len(nominal):  # bisect each node's branches
            label, low, width = value[nominal], child[nominal], forest.children[node[nominal]]
            for _ in range(int(width.max() - 1).bit_length()):
                half = width >> 1
                low += half * (forest.branch[low + half] <= label)
                width -= half
            child[nominal] = np.where(forest.branch[low] == label, low, -1)
        child[np.isnan(value)] = -1
        return child

    def _add_classes(self, shares: Floats, ended: Travellers, smoothing: int) -> None:
        """Add to rows × classes each class's share where the rows ended, given `smoothing` more rows of every class."""
        stats = self.forest.stats
        each = ended.share / (stats.mass[ended.node] + smoothing * self.classes)
        present = stats.classes[ended.node]
        cell = ranges(self.forest.first_label[ended.node], present)
        keys = (ended.place * self.classes).repeat(present) + stats.label[cell]
        np.add.at(shares.ravel(), keys, each.repeat(present) * stats.label_mass[cell])
        if smoothing:
            shares += np.bincount(ended.place, each * smoothing, len(shares))[:, None]
