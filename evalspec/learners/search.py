"""Each feature's best test at each node of a level."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from msgspec import Struct

from evalspec.arrays import Array, Codes, Floats
from evalspec.learners.cells import ValueCells, cells_of
from evalspec.learners.coding import FEW_VALUES, Coded
from evalspec.learners.examples import SLACK, Settings
from evalspec.learners.frontier import Frontier
from evalspec.learners.impurity import Purity, x_log_x
from evalspec.learners.narrowing import Bar, narrowing_pays
from evalspec.learners.parallel import in_parallel
from evalspec.runs import first_best, lengths_of, order_of, running, starts_of, tally

GAIN_TIE = 1e-12
PIECE = 1 << 18  # entries × features searched in one pass: enough to repay its many NumPy calls
FEW_CLASSES = 4


class Tests(Struct, frozen=True):
    """Features × nodes."""

    gain: Floats  # -inf where the feature offers no test
    split_information: Floats
    below: Codes  # the codes on either side of a numeric cut
    above: Codes
    cuts: Codes  # how many cuts were admissible

    def gain_ratio(self) -> Floats:
        ratio: Floats = self.gain / np.maximum(self.split_information, GAIN_TIE)
        return ratio


def gain_tie(frontier: Frontier, purity: Purity) -> Floats:
    """How close two gains must be to count as equal, at each node."""
    return GAIN_TIE * (frontier.impurity if purity.measure == "variance" else np.ones(len(frontier.impurity)))


def search(coded: Coded, frontier: Frontier, purity: Purity, settings: Settings, *, losers: bool) -> Tests:
    """Unless `losers` are wanted, a test whose gain is less than another's at its node may be left out."""
    shape = (coded.features, len(frontier.mass))
    below, above, cuts = np.zeros((3, *shape), dtype=np.int32)
    tests = Tests(np.full(shape, -np.inf), np.ones(shape), below, above, cuts)
    tie = np.full(shape[1], SLACK) if settings.kind == "c45" else gain_tie(frontier, purity)
    pieces = list(_pieces(coded, frontier, narrow=settings.kind == "id3"))  # C4.5 counts cuts, so it must see all

    def search_piece(piece: tuple[Codes, range, bool]) -> None:
        features, nodes, narrow = piece
        bar = None
        if narrow:
            # Which rivals are in by now depends on the threads, but they only ever rule out tests that would lose.
            rivals = tests.gain[: 0 if losers else None, nodes.start : nodes.stop]
            bar = Bar(settings.min_leaf, rivals.max(axis=0, initial=-np.inf))
        if (cells := cells_of(coded, frontier, features, nodes, purity, bar)) is None:
            return
        if coded.nominal[features[0]]:
            _nominal_tests(cells, frontier, purity, settings, tests)
        else:
            _numeric_tests(cells, frontier, purity, settings, tie, tests)

    in_parallel(search_piece, pieces, coded.features * len(frontier.row))
    return tests


def _pieces(coded: Coded, frontier: Frontier, narrow: bool) -> Iterator[tuple[Codes, range, bool]]:
    """Features, nodes, and whether to narrow them; feature after feature, whose codes then stay in the cache."""
    edges = starts_of(frontier.bounds[:-1] // PIECE).tolist()
    spans = [range(*ends) for ends in pairwise([*edges, len(frontier.mass)])]
    for group in coded.alike():
        pieces = []
        many_numbers = narrow and not coded.nominal[group[0]] and coded.space[group[0]] > FEW_VALUES
        for nodes in spans:
            rows = int(frontier.bounds[nodes.stop] - frontier.bounds[nodes.start])
            narrowed = many_numbers and narrowing_pays(rows, len(nodes), frontier.classes)
            step = 1 if narrowed else max(1, PIECE // rows)
            pieces += [(group[start : start + step], nodes, narrowed) for start in range(0, len(group), step)]
        yield from sorted(pieces, key=lambda piece: int(piece[0][0]))


def _numeric_tests(
    cells: ValueCells, frontier: Frontier, purity: Purity, settings: Settings, tie: Floats, tests: Tests
) -> None:
    starts, lengths, node = cells.starts, cells.lengths, cells.node
    left, known = running(cells.mass, starts)
    right = known.repeat(lengths) - left
    left_terms, right_terms = _terms_on_each_side(cells, purity, frontier.classes, left, right, known)
    score = purity.of(left_terms, left)
    score += purity.of(right_terms, right)
    undivided = score[starts + lengths - 1]

    left_size, known_size = running(cells.size, starts) if frontier.weighted else (left, known)
    right_size = known_size.repeat(lengths) - left_size if frontier.weighted else right
    least: Floats | float = settings.min_leaf
    if settings.kind == "c45":
        known_rows = known_size / frontier.row_unit[node]
        least = np.maximum(least, np.minimum(25, 0.1 * known_rows / frontier.training_classes[node]))
    admissible = np.minimum(left_size, right_size) >= frontier.at_least(least, node).repeat(lengths)
    admissible[:-1] &= cells.place[1:] != cells.place[:-1]
    np.putmask(score, ~admissible, -np.inf)

    best = first_best(score, starts, lengths, tie[node] / frontier.to_gain[node])
    at = (cells.feature, node)
    whole = frontier.mass[node]
    tests.gain[at] = (score[best] - undivided) * frontier.to_gain[node]
    tests.split_information[at] = -sum(x_log_x(part / whole) for part in (left[best], right[best], whole - known))
    tests.below[at] = cells.place[best] & cells.code_mask
    tests.above[at] = cells.place.take(best + 1, mode="clip") & cells.code_mask
    if settings.kind == "c45":
        tests.cuts[at] = np.add.reduceat(admissible, starts, dtype=np.int32)


def _terms_on_each_side(
    cells: ValueCells, purity: Purity, classes: int, left: Array, right: Array, known: Array
) -> tuple[Floats, Floats]:
    """The sum over classes of the purity's term, for the cells up to each one and for those after it."""

    def sides(values: Array) -> tuple[Array, Array]:
        before, total = running(values, cells.starts)
        return before, total.repeat(cells.lengths) - before

    if cells.deviation is not None:
        before, after = sides(cells.deviation)
        return purity.term(before), purity.term(after)
    if classes > FEW_CLASSES:
        return _terms_by_steps(cells, purity, classes, known)
    parts = [sides(cells.mass * (cells.label == label)) for label in range(1, classes)]
    for before, after in parts:  # class 0 is what remains
        left, right = left - before, right - after
    left_terms, right_terms = purity.term(left), purity.term(right)
    for before, after in parts:
        left_terms += purity.term(before)
        right_terms += purity.term(after)
    return left_terms, right_terms


def _terms_by_steps(cells: ValueCells, purity: Purity, classes: int, known: Array) -> tuple[Floats, Floats]:
    """The same at a cost that does not grow with the classes: a cell that changes sides changes one term of each.

    The terms are rounded to integers, so that their differences add up without error.
    """
    order = order_of(cells.label, classes)
    run = np.arange(len(cells.starts)).repeat(cells.lengths)
    scale = (2.0**61 / np.maximum(purity.term(known), 1))[run]
    ordered_scale = scale[order]
    starts = starts_of((run * classes + cells.label)[order])
    before, total = running(cells.mass[order], starts)
    after = total.repeat(lengths_of(starts, len(order))) - before

    def summed_steps(mass: Array, at_first: Array | int) -> tuple[Array, Array]:
        term = (purity.term(mass) * ordered_scale).astype(np.int64)
        step = term.copy()
        step[1:] -= term[:-1]
        step[starts] = term[starts] - at_first
        term[order] = step
        return running(term, cells.starts)

    left, _ = summed_steps(before, 0)
    right, lost = summed_steps(after, (purity.term(total) * ordered_scale[starts]).astype(np.int64))
    return left / scale, (right - lost.repeat(cells.lengths)) / scale


def _nominal_tests(cells: ValueCells, frontier: Frontier, purity: Purity, settings: Settings, tests: Tests) -> None:
    node = cells.node
    first_cell = starts_of(cells.place)  # of each branch
    first_branch = first_cell.searchsorted(cells.starts)  # of each run
    branches = lengths_of(first_branch, len(first_cell))
    summed = cells.mass if cells.deviation is None else cells.deviation

    mass = np.add.reduceat(cells.mass, first_cell)
    known = np.add.reduceat(mass, first_branch)
    divided = np.add.reduceat(purity.of(np.add.reduceat(purity.term(summed), first_cell), mass), first_branch)
    undivided = purity.of(_terms_of_runs(cells, summed, purity, max(frontier.classes, 1)), known)

    size = np.add.reduceat(cells.size, first_cell) if frontier.weighted else mass
    large = size >= frontier.at_least(settings.min_leaf, node).repeat(branches)
    admissible = np.add.reduceat(large, first_branch, dtype=np.int32) >= 2

    at = (cells.feature, node)
    whole = frontier.mass[node]
    tests.gain[at] = np.where(admissible, (divided - undivided) * frontier.to_gain[node], -np.inf)
    parts = np.add.reduceat(purity.x_log_x(mass), first_branch) + purity.x_log_x(whole - known)
    tests.split_information[at] = (purity.x_log_x(whole) - parts) / whole


def _terms_of_runs(cells: ValueCells, summed: Array, purity: Purity, classes: int) -> Floats:
    """The sum over classes of the purity's term, for each run as a whole."""
    runs = len(cells.starts)
    keys = np.arange(0, runs * classes, classes).repeat(cells.lengths) + cells.label
    cell, (total,) = tally(keys, runs * classes, [summed])
    return np.bincount(cell // classes, purity.term(total), runs).astype(np.float64, copy=False)
