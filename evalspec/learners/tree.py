"""Applies a tree to rows."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct

from evalspec.arrays import Codes, Floats
from evalspec.learners.coding import in_parallel
from evalspec.learners.examples import Answers, Column, is_nominal, likeliest
from evalspec.learners.forest import Forest
from evalspec.learners.runs import Array, ranges

CHUNK_CELLS = 1 << 19  # rows × features, or rows × classes, at hand at once


class Arrivals(Struct, frozen=True):
    """Where rows end: at a leaf, or at a test with no branch for them. A row with a missing value ends in shares."""

    place: Codes  # among the rows asked about
    node: Codes
    share: Floats


class Tree(Struct, frozen=True):
    forest: Forest
    root: int
    classes: int
    positive: int | None

    def answer(self, columns: Sequence[Column], rows: Codes, *, labels_only: bool = False) -> Answers:
        prediction = np.empty(len(rows), dtype=self.forest.summary.value.dtype)
        strayed = np.full(len(rows), -1, dtype=np.int32)
        wanted = self.classes > 0 and not labels_only
        score = np.empty(len(rows)) if wanted and self.positive is not None else None
        probabilities = np.empty((len(rows), self.classes)) if wanted and score is None else None

        def answer_chunk(chunk: slice) -> None:
            arrivals = self._arrivals(columns, rows[chunk], blend=True)
            prediction[chunk] = self._predictions(arrivals, len(rows[chunk]))
            stopped = self.forest.feature[arrivals.node] >= 0
            strayed[chunk][arrivals.place[stopped]] = self.forest.feature[arrivals.node[stopped]]
            if score is not None:
                score[chunk] = self._blend(arrivals, len(rows[chunk]), smoothing=1)[:, self.positive]
            elif probabilities is not None:
                probabilities[chunk] = self._blend(arrivals, len(rows[chunk]), smoothing=1)

        self._by_chunks(answer_chunk, len(rows), len(columns))
        return Answers(prediction, score, probabilities, strayed)

    def ends(self, columns: Sequence[Column], rows: Codes) -> Codes:
        """Each row's leaf, or the first test at which its value is missing or has no branch."""
        ends = np.empty(len(rows), dtype=np.intp)

        def end_chunk(chunk: slice) -> None:
            arrivals = self._arrivals(columns, rows[chunk], blend=False)
            ends[chunk][arrivals.place] = arrivals.node

        self._by_chunks(end_chunk, len(rows), len(columns))
        return ends

    def _by_chunks(self, task: Callable[[slice], None], rows: int, features: int) -> None:
        step = max(CHUNK_CELLS // max(features, self.classes, 16), 2048)
        in_parallel(lambda index: task(slice(index * step, (index + 1) * step)), -(-rows // step), rows * features)

    def _arrivals(self, columns: Sequence[Column], rows: Codes, *, blend: bool) -> Arrivals:
        forest = self.forest
        table = np.empty((len(columns), len(rows)))
        for line, column in zip(table, columns, strict=True):
            values = column[rows]
            line[:] = np.where(values < 0, np.nan, values) if is_nominal(column) else values
        place, node, share = np.arange(len(rows)), np.full(len(rows), self.root), np.ones(len(rows))
        ended: list[tuple[Array, Array, Array]] = []

        def end(chosen: Array) -> None:
            ended.append((place[chosen], node[chosen], share[chosen]))

        while len(place):
            feature = forest.feature[node]
            if feature.min() < 0:
                end((feature < 0).nonzero()[0])
                inner = (feature >= 0).nonzero()[0]
                place, node, share, feature = place[inner], node[inner], share[inner], feature[inner]
            value = table.ravel()[feature * len(rows) + place]
            child = self._children(node, value)
            if not len(child) or child.min() >= 0:
                node = child
                continue
            lacking = np.isnan(value) & blend
            end((child < 0) & ~lacking)
            copies = forest.children[node[lacking]]
            spread = ranges(forest.first_child[node[lacking]], copies)
            fraction = forest.summary.mass[spread] / forest.summary.mass[forest.parent[spread]]
            onward = (child >= 0).nonzero()[0]
            place = np.concatenate([place[onward], place[lacking].repeat(copies)])
            share = np.concatenate([share[onward], share[lacking].repeat(copies) * fraction])
            node = np.concatenate([child[onward], spread])
        return Arrivals(*map(np.concatenate, zip(*ended, strict=True)))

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

    def _predictions(self, arrivals: Arrivals, rows: int) -> Array:
        value = self.forest.summary.value[arrivals.node]
        if not self.classes:
            return np.bincount(arrivals.place, value * arrivals.share, rows)
        if len(arrivals.place) > rows:
            return likeliest(self._blend(arrivals, rows, smoothing=0))
        prediction = np.empty_like(value)
        prediction[arrivals.place] = value
        return prediction

    def _blend(self, arrivals: Arrivals, rows: int, smoothing: int) -> Floats:
        """Rows × classes: each class's share where the rows end, after adding `smoothing` rows of every class."""
        summary, node = self.forest.summary, arrivals.node
        each = arrivals.share / (summary.mass[node] + smoothing * self.classes)
        present = summary.classes[node]
        cell = ranges(self.forest.first_label[node], present)
        keys = (arrivals.place * self.classes).repeat(present) + summary.label[cell]
        shares = np.bincount(keys, each.repeat(present) * summary.label_mass[cell], rows * self.classes)
        blended: Floats = shares.astype(np.float64, copy=False).reshape(rows, self.classes)
        if smoothing:
            blended += np.bincount(arrivals.place, each * smoothing, rows)[:, None]
        return blended
