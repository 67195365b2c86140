"""Deals rows into random folds by their contents alone, so that neither their order nor their blocks matter.

A unit is a cluster, or else one copy of a row. Units with the same contents are interchangeable, so they are numbered
in any order, and a hash of those contents says how many of them go to each fold.
"""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from evalspec.arrays import Codes, Floats
from evalspec.blocks.base import Blocks
from evalspec.blocks.block import Block
from evalspec.metrics.engine.sample import ScoredSample
from evalspec.metrics.engine.scored_rows import Predictor, View
from evalspec.metrics.engine.sorting import Keys
from evalspec.runs import lengths_of, order_of_wide, starts_of

_BITS = 64


class _Kinds(NamedTuple):
    """Units in the order of their hashes. Units of one hash are a kind."""

    order: Codes
    starts: Codes
    keys: Keys  # of each kind
    copies: Floats  # of each unit, in that order

    @property
    def totals(self) -> Floats:
        return np.add.reduceat(self.copies, self.starts)

    def numbered(self, before: Floats | float, totals: Floats) -> Floats:
        """For each unit in that order, the copies of its kind that precede it, and all copies of its kind."""
        lengths, preceding = lengths_of(self.starts, len(self.order)), self.copies.cumsum() - self.copies
        return np.array([preceding + (before - preceding[self.starts]).repeat(lengths), totals.repeat(lengths)])


def dealt(sample: ScoredSample, model: Predictor, halvings: int, seed: int) -> Blocks[Block]:
    """The rows with just this model's outputs, in 2 ** `halvings` folds. Copies of a row may go to several."""
    setting, count = sample.setting, len(sample.blocks)
    heaviest = max(sample.blocks.collect(lambda block: 1.0 if block.weight is None else float(block.weight.max())))

    def kinds_of(block: Block) -> _Kinds:
        rows = View(block, setting).class_rows(model)
        weight = np.ones(1) if block.weight is None else block.weight / heaviest  # whatever its unit
        keys = _mixed((rows.rank + 0.0).view(np.uint64) ^ _mixed(np.array([seed], np.uint64)))
        keys = _mixed(keys + rows.event + (weight.astype(np.float32).view(np.uint32).astype(np.uint64) << 1))
        if block.cluster is None:
            return _kinds(keys, np.ones(block.rows) if block.count is None else block.count)
        sums = np.zeros(int(block.cluster.max()) + 1, np.uint64)
        np.add.at(sums, block.cluster, keys if block.count is None else keys * block.count.astype(np.uint64))
        return _kinds(sums, np.ones(len(sums)))

    def by_range(kinds: _Kinds) -> list[tuple[Keys, Floats]]:
        ends = kinds.keys.searchsorted(np.arange(1, count, dtype=np.uint64) * np.uint64((2**_BITS - 1) // count))
        return list(zip(np.split(kinds.keys, ends), np.split(kinds.totals, ends), strict=True))

    def in_folds(block: Block, kinds: _Kinds, across_blocks: Floats) -> Block:
        keys = kinds.keys.repeat(lengths_of(kinds.starts, len(kinds.order)))
        place, fold, copies = _halved(keys, kinds.copies, kinds.numbered(*across_blocks), halvings)
        bare = replace(block, outputs={model.name: block.outputs[model.name]}, labels={}, numbers={}, fold=None)
        if block.cluster is None and block.count is not None:
            return replace(bare.take(kinds.order[place]), count=copies, fold=fold)
        of_unit = np.empty_like(fold)
        of_unit[kinds.order[place]] = fold
        return replace(bare, fold=of_unit if block.cluster is None else of_unit[block.cluster])

    kinds = sample.blocks.map(kinds_of)
    numbered: Blocks[Floats] = kinds.exchange(by_range, _across_blocks, count).exchange(list, np.hstack, count)
    return sample.blocks.map(in_folds, kinds, numbered)


def _kinds(keys: Keys, copies: Floats) -> _Kinds:
    order = order_of_wide(keys)
    starts = starts_of(keys := keys[order])
    return _Kinds(order, starts, keys[starts], copies[order])


def _across_blocks(pieces: list[tuple[Keys, Floats]]) -> list[Floats]:
    """For each block's kinds in one range of hashes: their copies that other blocks number first, and all of them."""
    keys, copies = (np.concatenate(own) for own in zip(*pieces, strict=True))
    numbered = np.array([np.zeros(len(keys)), copies])
    if len(keys) and len(pieces) > 1:
        kinds = _kinds(keys, copies)
        numbered[:, kinds.order] = kinds.numbered(0.0, kinds.totals)
    return np.split(numbered, np.cumsum([len(own) for own, _ in pieces[:-1]], dtype=np.intp), axis=1)


def _halved(keys: Keys, copies: Floats, numbered: Floats, halvings: int) -> tuple[Codes, Codes, Floats]:
    """Divide each kind at random, again and again. Returns the pieces: each one's unit, fold and copies."""
    (before, total), place, fold = numbered, np.arange(len(keys)), np.zeros(len(keys), np.int8)
    for _ in range(halvings):
        keys = _mixed(keys + (fold + 1).astype(np.uint64))
        half = _heads(keys, total)
        in_first = np.clip(half - before, 0, copies)
        first, second = np.flatnonzero(in_first > 0), np.flatnonzero(in_first < copies)
        keys, place = keys[np.append(first, second)], place[np.append(first, second)]
        fold = np.append(2 * fold[first], 2 * fold[second] + 1)
        before = np.append(before[first], np.maximum(before - half, 0)[second])
        total = np.append(half[first], (total - half)[second])
        copies = np.append(in_first[first], (copies - in_first)[second])
    return place, fold, copies


def _heads(draws: Keys, tosses: Floats) -> Floats:
    """Among this many tosses of a coin. Each bit of a draw is one; for more, 64 are scaled to the right variance."""
    used = np.minimum(tosses, _BITS)
    heads = np.bitwise_count(draws >> (_BITS - used).astype(np.uint64))
    return np.asarray(np.round(tosses / 2 + (heads - used / 2) * np.sqrt(tosses / used)))


def _mixed(keys: Keys) -> Keys:
    """SplitMix64's step, after which every bit depends on all the others."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ keys >> 31, np.uint64)
