"""Finds total and subtotal rows by their sums.

Ordinary rows add up by accident, small whole numbers often. So a sum counts only if the row also calls itself a total,
or if the accident would be too rare. Each piece is boiled down to its few suspects and the stretches of rows between
them, which lets a sum reach across pieces.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import comb, isclose, prod
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats, Mask
from evalspec.runs import distinct

Word = tuple[str, str]  # a cell, empty if the row lacks its label, and the name of its column

_SUSPECTS = 16  # the largest numbers
_MOST_COLUMNS = 4
_MOST_SORTED = 2**14  # in looking for them: more rows than this are ties
_REACH = 5000  # rows searched one by one, on either side of a suspect
_ROUNDING = 0.005  # by which a total may miss its sum
_RARE = 0.2  # the chance of an accident, below which a row that is called a total is one
_TOO_RARE = 3e-4  # and any other row


class Stretch(NamedTuple):
    """Consecutive rows. A suspect is a stretch of its own."""

    piece: int
    start: int
    moments: Floats  # for each column: the rows, its sum, its sum of squares, and its sum of products with the first
    is_suspect: bool
    steps: Floats  # what each column's numbers are usually multiples of
    word: Word | None  # of a row that looks like a total


@np.errstate(all="ignore")
def stretches_of(piece: int, columns: Sequence[Floats], kept: Mask, words: Mapping[int, Word]) -> list[list[Stretch]]:
    """Of all rows, and then of those kept if they differ: a total may cover either. The first column must add up."""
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
    by_size = {abs(moments[at, 1, 0]): at for at in suspects}  # a pattern that repeats is one accident
    largest = [by_size[size] for size in sorted(by_size, reverse=True)[:_SUSPECTS]]
    worded: dict[Word, list[int]] = {}
    for at in suspects:
        if (word := stretches[at].word) is not None:
            worded.setdefault(word, []).append(at)
    sums = {at: list(_sums(steps, moments, at)) for at in set(largest).union(*worded.values())}
    found: list[int] = []
    hits, chance = [], 1.0
    for alike in worded.values():  # if most rows with a label are no sums, it is an ordinary label
        adding = {at: own for at in alike if (own := [each.chance * each.inside for each in sums[at] if each.complete])}
        if 2 * len(adding) > len(alike) and prod(map(min, adding.values())) < _RARE:
            found += adding
    plain = moments[[each.word is None for each in stretches], 1].sum(axis=0)
    if sum(map(len, worded.values())) > 2 and stretches[-1].word and np.array_equal(moments[-1, 1], plain):
        found.append(len(stretches) - 1)  # the corner of a table with margins
    for rank, at in enumerate(largest[: _SUSPECTS - 2], 1):
        best = min(sums[at], key=lambda each: each.chance, default=None)
        # In 1, 2, 4, 8 or 1, 2, 3, 5 every number is a sum, which the rows of a subtotal are not.
        if best and best.chance < 1 and not all(sums.get(other) for other in best.span[:2]):
            hits.append(at)
            chance *= best.chance
            found += hits if chance * comb(rank, len(hits)) < _TOO_RARE else []
    return [stretches[at] for at in sorted(set(found))]


class _Sum(NamedTuple):
    chance: float  # that an ordinary row would fit so well, roughly
    complete: bool  # every column fits
    inside: bool  # it does not reach the edge of the table
    span: Sequence[int]  # the stretches that it adds


def _sums(steps: Floats, moments: Floats, at: int) -> Iterator[_Sum]:
    """Each run of rows, just above or below a suspect, that it is the sum of; or, if it is the whole side, the mean."""
    own = moments[at, 1]
    others, total, total_squares, _ = np.delete(moments[:, :, 0], at, axis=0).sum(axis=0)
    rounding = _ROUNDING * np.abs(own)
    mean = total / max(others, 1)
    scatter = max(total_squares - mean * total, others * steps[0] ** 2)
    # How many ordinary rows could lie so far out, by Chebyshev's bound.
    peers = scatter / max((own[0] - mean) ** 2, scatter / max(others, 1), 1e-300)
    if others > 2 and peers < 0.1 and own[0] > total > 0:  # it would be the total of rows since removed
        yield _Sum(1, True, False, range(0))
    for span in (range(at - 1, -1, -1), range(at + 1, len(moments))):
        runs = np.cumsum(moments[span], axis=0)
        if len(runs) and runs[-1, 0, 0] > 2:
            misses = np.abs(runs[-1, 1] / runs[-1, 0] - own)
            if np.all(misses <= rounding) and misses[0] ** 2 < 1e-4 * (total_squares / others - mean**2):
                yield _Sum(1, True, False, range(0))
        for end in np.flatnonzero(np.abs(runs[:, 1, 0] - own[0]) <= rounding[0]).tolist():
            (rows, *_), sums, squares, products = runs[end]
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
        ]
    )


def _step(values: Floats) -> float:
    """What most of these numbers are multiples of, such as 0.01 or 500."""
    if not len(values := np.abs(values[values != 0])):
        return 0.0
    scale = 10.0 ** min(12 - np.ceil(np.log10(values.max())), 300)
    whole = np.rint(values * scale).astype(np.int64)
    return float(np.sort(np.gcd(np.gcd(whole, np.roll(whole, 1)), np.roll(whole, 2)))[len(whole) // 2] / scale)
