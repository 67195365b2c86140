"""Finds total and subtotal rows by their sums.

Ordinary rows add up by accident, small whole numbers often. So a sum counts only if it is the last row's, if the row
calls itself a total, or if the accident would be too rare. Each piece is boiled down to its few suspects and the
stretches of rows between them, which lets a sum reach across pieces.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import comb, isclose, prod
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats, Mask
from evalspec.data.formats.sheets import TOTAL
from evalspec.runs import distinct

Word = tuple[str, str]  # a cell, empty if the row lacks its label, and the name of its column

_SUSPECTS = 16  # the largest numbers
_MOST_COLUMNS = 4
_MOST_SORTED = 2**14  # in looking for them: more rows than this are ties
_REACH = 5000  # rows searched one by one, on either side of a suspect
_ROUNDING = 0.005  # by which a total may miss its sum
_RARE = 0.2  # the chance of an accident, below which a row that says "Average" or the like is a total
_TOO_RARE = 3e-4  # and any other row


class Stretch(NamedTuple):
    """Consecutive rows. A suspect is a stretch of its own."""

    piece: int
    start: int
    moments: Floats  # 5 × columns: rows, sums, sums of squares, sums of products with the first, rows that are not 0
    is_suspect: bool
    steps: Floats  # what each column's numbers are usually multiples of
    word: Word | None  # of a row that looks like a total


@np.errstate(all="ignore")
def stretches_of(piece: int, columns: Sequence[Floats], kept: Mask, words: Mapping[int, Word]) -> list[list[Stretch]]:
    """A piece cut at its suspects, and at each end of a run that nearly sums to one in the first column.

    One list is of all rows, and a second of those `kept`, if they differ: a total may cover either.
    """
    table = [np.nan_to_num(column) if np.isnan(np.sum(column)) else column for column in columns[:_MOST_COLUMNS]]
    sizes = np.abs(table[0] if kept.all() else table[0] * kept)
    sample = distinct(sizes[:: len(sizes) // 4096 + 1])
    large = np.flatnonzero(sizes >= sample[-_SUSPECTS:][0])
    if len(large) > _MOST_SORTED:
        large = np.concatenate([large[:_MOST_SORTED], np.flatnonzero(sizes > sample[-1])])
    largest = large[np.unique(sizes[large], return_index=True)[1][-_SUSPECTS:]]
    suspects = {row for row in (0, len(kept) - 1, *largest.tolist(), *words) if sizes[row]}
    steps = np.array([_step(column[:300]) for column in table])
    views = []
    for among in (None,) if kept.all() else (None, kept):
        rows = table if among is None else [column * among for column in table]
        cuts = {0, len(kept)}
        for row in suspects:
            for side, near in ((-1, rows[0][:row][::-1]), (1, rows[0][row + 1 :])):
                misses = np.abs(np.cumsum(near[:_REACH]) - rows[0][row])
                ends = np.flatnonzero(misses <= min(misses.min(initial=np.inf), _ROUNDING * sizes[row]))[:4]
                cuts |= {row, row + 1, *(row + (side > 0) + side * (ends + 1)).tolist()}
        moments = {a: _moments(rows, among, slice(a, b)) for a, b in pairwise(sorted(cuts))}
        views.append([Stretch(piece, a, own, a in suspects, steps, words.get(a)) for a, own in moments.items()])
    return views


@np.errstate(all="ignore")
def totals_among(stretches: Sequence[Stretch]) -> list[Stretch]:
    """The totals among one file's stretches, in order."""
    if len({each.moments.shape for each in stretches}) != 1:  # no rows, or labels that are numbers in some pieces only
        return []
    moments = np.array([each.moments for each in stretches])
    steps = np.sort([each.steps for each in stretches], axis=0)[len(stretches) // 2]
    suspects = [at for at, each in enumerate(stretches) if each.is_suspect]
    found = {*_named(stretches, steps, moments), *_too_rare(suspects, steps, moments)}
    if stretches[-1].is_suspect and _ends_with_sums(moments):
        found.add(len(stretches) - 1)
    return [stretches[at] for at in sorted(found)]


def _ends_with_sums(moments: Floats) -> bool:
    """Whether the last row holds the sums of all the others."""
    own, (_, sums, _, _, addends) = moments[-1, 1], moments[:-1].sum(axis=0)
    differ = own.min() < own.max()
    if addends[0] < 4 - differ or (not differ and moments[-2, 0, 0] == 1 and own[0] == 2 * moments[-2, 1, 0]):
        return False  # in 1, 2, 4, 8 every number is nearly the sum
    return bool(np.all(np.abs(sums - own) < 1e-4 * np.abs(own)))


def _named(stretches: Sequence[Stretch], steps: Floats, moments: Floats) -> Iterator[int]:
    """The rows that have a total's label, if most with that label bear it out."""
    labels: dict[Word, list[int]] = {}
    for at, each in enumerate(stretches):
        if each.is_suspect and each.word:
            labels.setdefault(each.word, []).append(at)
    (rows, *_), sums, squares, *_ = moments[[each.word is None for each in stretches]].sum(axis=0)
    mean, last = sums / rows, len(stretches) - 1
    spread = np.sqrt(np.abs(squares / rows - mean**2))
    for (word, _), alike in labels.items():
        own, is_sure = moments[alike, 1], TOTAL.fullmatch(word)
        fits = {at: [each.chance * each.inside for each in _sums(steps, moments, at) if each.complete] for at in alike}
        best = {at: min(chances) for at, chances in fits.items() if chances}
        if 2 * len(best) > len(alike) and (is_sure or prod(best.values()) < _RARE):
            yield from best
            continue
        are_means = np.all(np.abs(own - mean) < spread / 15)
        # After rounding or filtering, totals no longer add up, but they still stand out.
        far = np.all(np.abs(own - mean) > 3 * spread, axis=0) & (np.abs(own).sum(axis=0) > 0.9 * np.abs(sums))
        doubled = is_sure and last in alike and np.all(own[:, 0] > abs(mean[0]) + max(abs(mean[0]), spread[0]))
        if rows > 2 and (are_means or far[0] or (word and far.any()) or doubled):
            yield from alike
    if sum(map(len, labels.values())) > 2 and stretches[last].word and np.array_equal(moments[last, 1], sums):
        yield last  # the corner of a table with margins


def _too_rare(suspects: Sequence[int], steps: Floats, moments: Floats) -> Iterator[int]:
    """Those of the largest rows that are sums, if so many of them would hardly be by accident."""
    by_size = {abs(moments[at, 1, 0]): at for at in suspects}  # a pattern that repeats is one accident
    sums = {by_size[size]: list(_sums(steps, moments, by_size[size])) for size in sorted(by_size)[::-1][:_SUSPECTS]}
    hits, chance = [], 1.0
    for rank, at in enumerate(list(sums)[: _SUSPECTS - 2], 1):
        best = min(sums[at], key=lambda each: each.chance, default=None)
        # In 1, 2, 4, 8 or 1, 2, 3, 5 every number is a sum, which the rows of a subtotal are not.
        if best and best.chance < 1 and not all(sums.get(other) for other in best.span[:2]):
            hits.append(at)
            chance *= best.chance
            if chance * comb(rank, len(hits)) < _TOO_RARE:
                yield from hits


class _Sum(NamedTuple):
    chance: float  # that an ordinary row would fit so well, roughly
    complete: bool  # every column fits
    inside: bool  # it does not reach the edge of the table
    span: Sequence[int]  # the stretches that it adds


def _sums(steps: Floats, moments: Floats, at: int) -> Iterator[_Sum]:
    """Each run of rows next to suspect `at` that it is the sum of. `moments` is stretches × 5 × columns."""
    own = moments[at, 1]
    others, total, total_squares, *_ = np.delete(moments[:, :, 0], at, axis=0).sum(axis=0)
    rounding = _ROUNDING * np.abs(own)
    mean = total / max(others, 1)
    scatter = max(total_squares - mean * total, others * steps[0] ** 2)
    # How many ordinary rows could lie so far out, by Chebyshev's bound.
    peers = scatter / max((own[0] - mean) ** 2, scatter / max(others, 1), 1e-300)
    for span in (range(at - 1, -1, -1), range(at + 1, len(moments))):
        runs = np.cumsum(moments[span], axis=0)
        for end in np.flatnonzero(np.abs(runs[:, 1, 0] - own[0]) <= rounding[0]).tolist():
            (rows, *_), sums, squares, products, _ = runs[end]
            misses, ratios = np.abs(sums - own), own / own[0]
            if isclose(squares[0], sums[0] ** 2):  # a copy of one row
                continue
            # A further column is evidence only as far as it is no multiple of the first.
            spreads = 2 * np.sqrt(np.abs(squares - 2 * ratios * products + ratios**2 * squares[0]))
            # Inside the table, a run of any length might have fitted. At its edge, or over all of it, few are tried.
            inside, whole = end < len(span) - 1, rows == others > 2
            tries = rows if inside else 1 if whole else rows * max(peers, 1) / others
            spreads[0] = max(abs(own[0]), np.sqrt(squares[0])) / tries
            fits = misses <= rounding
            widths = steps + 30 * misses + 1e-6 * np.abs(own) + 1e-300
            chance = np.prod(np.where(fits, widths / np.maximum(spreads, widths), 10)) * min(max(peers, 0.01), 1)
            chance *= 10 if len(own) == 1 else 1  # no other column bears it out
            chance /= 100 if whole and peers < 0.2 else 1  # by far the likeliest place for a total
            yield _Sum(float(chance), bool(np.all(fits | (own == 0))), inside, span[: end + 1])


def _moments(columns: Sequence[Floats], among: Mask | None, rows: slice) -> Floats:
    cells = [column[rows] for column in columns]
    return np.array(
        [
            [len(cells[0]) if among is None else np.count_nonzero(among[rows])] * len(cells),
            [each.sum() for each in cells],
            [np.einsum("i,i", each, each) for each in cells],
            [np.einsum("i,i", each, cells[0]) for each in cells],
            [np.count_nonzero(cells[0] != 0)] * len(cells),
        ]
    )


def _step(values: Floats) -> float:
    """What most of these numbers are multiples of, such as 0.01 or 500."""
    if not len(values := np.abs(values[values != 0])):
        return 0.0
    scale = 10.0 ** min(12 - np.ceil(np.log10(values.max())), 300)
    whole = np.rint(values * scale).astype(np.int64)
    return float(np.sort(np.gcd(np.gcd(whole, np.roll(whole, 1)), np.roll(whole, 2)))[len(whole) // 2] / scale)
