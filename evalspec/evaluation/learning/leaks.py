"""The `leak` finding: a feature that gives the answer away, and scored rows that were also learned from."""

from collections.abc import Sequence

import numpy as np

from evalspec.arrays import Array, Codes
from evalspec.blocks.block import Block
from evalspec.data.table import Feature
from evalspec.evaluation.learning.rows import columns_of, target_of
from evalspec.evaluation.learning.splits import Split, spanning_clusters
from evalspec.learners.examples import Column, Subset, is_missing, is_nominal
from evalspec.record.types import Finding, finding
from evalspec.runs import distinct

LEAST_ROWS = 100
LEAST_OTHERS = 5  # rows outside the largest class, so that a perfect prediction is no accident
ROWS_PER_RULE = 5  # a feature that needs a rule for every row or two has only memorised them
GLANCE = 2000  # rows that clear most features at once
LEAST_COPIES = 10
LEAST_VARIETY = 20  # values of one feature; coarser features that go together make rows agree by chance


def leaks(block: Block, features: Sequence[Feature], split: Split) -> list[Finding]:
    columns = columns_of(block, features)
    found = [
        finding(
            "leak",
            "{feature} alone predicts the target perfectly on all {rows} rows; check that it is known before the "
            "outcome is.",
            feature=feature.name,
            rows=f"{split.final.size:,.0f}",
        )
        for feature, column in zip(features, columns, strict=True)
        if _gives_away(column, block, split.final)
    ]
    if copies := _copies_in_training(columns, target_of(block), split):
        found.append(
            finding(
                "leak",
                "{copies} of the {rows} scored rows also occur among the rows learned from, far more than chance "
                "would give; remove the copies, or declare a cluster.",
                copies=f"{copies:,}",
                rows=f"{len(split.scored.rows):,}",
            )
        )
    if block.held_out is not None and (spanning := spanning_clusters(block, block.held_out.view(np.int8))):
        found.append(
            finding(
                "leak",
                "{clusters} of the clusters have both rows that were learned from and rows that are scored, so these "
                "figures may overstate how the learners do on new clusters.",
                clusters=f"{spanning:,}",
            )
        )
    return found


def _gives_away(column: Column, block: Block, subset: Subset) -> bool:
    if subset.size < LEAST_ROWS:
        return False
    for rows in (subset.rows[:: max(1, len(subset.rows) // GLANCE)], subset.rows):
        rules = _rules(column[rows], target_of(block)[rows])
        if rules is None or rules > subset.size / ROWS_PER_RULE:
            return False
    assert rules is not None
    if block.cluster is not None and rules > len(distinct(block.cluster[subset.rows])) / 2:
        return False
    _, outcome = np.unique(target_of(block)[subset.rows], return_inverse=True)
    return bool(subset.size - np.bincount(outcome, subset.count).max() >= LEAST_OTHERS)


def _rules(values: Column, truth: Array) -> int | None:
    """How many labels, ranges of numbers or straight lines it takes to give the truth exactly, if they can."""
    if not (is_nominal(values) or is_nominal(truth)):
        return 1 if _on_a_line(values, truth) else None
    if not is_nominal(values):
        values = np.where(is_missing(values), np.inf, values)
    order = values.argsort()
    values, truth = values[order], truth[order]
    same, changes = values[1:] == values[:-1], truth[1:] != truth[:-1]
    if (same & changes).any():
        return None
    if is_nominal(values):
        return 1 + int((~same).sum())
    ranges = 1 + int(changes.sum())
    return ranges if ranges <= 2 * len(distinct(truth)) else None


def _on_a_line(values: Column, truth: Array) -> bool:
    span = np.ptp(values)
    if not span > 0:  # constant, or with gaps
        return bool(np.ptp(truth) == 0)
    low, high = truth[values.argmin()], truth[values.argmax()]
    return bool(np.abs(low + (values - values.min()) / span * (high - low) - truth).max() <= 1e-9 * abs(high - low))


def _copies_in_training(columns: Sequence[Column], truth: Array, split: Split) -> int:
    """How many scored rows equal, in every feature and the truth, a row that their model learned from; 0 if few."""
    plan = split.plan
    if plan is None or not columns:
        return 0
    identity = _hashed([*columns, truth])
    if len(identity) - (kinds := len(distinct(identity))) < LEAST_COPIES:
        return 0
    side = np.empty(len(identity), dtype=np.intp)  # the copies that `count` declares are meant, and are not counted
    side[plan.place] = plan.fold
    _, kind = np.unique(identity, return_inverse=True)
    lowest, highest = np.full(kinds, plan.folds), np.full(kinds, -1)
    np.minimum.at(lowest, kind, side)
    np.maximum.at(highest, kind, side)
    copies = int(((lowest != highest)[kind] & (side >= 0)).sum())
    scored = int((side >= 0).sum())
    if copies < max(LEAST_COPIES, 0.05 * scored):
        return 0
    if split.fold is None and _beyond_training_rate(copies, scored, kind[side < 0]):
        return copies
    return copies if _rows_are_distinctive(columns, truth, kind) else 0


def _beyond_training_rate(copies: int, scored: int, training: Codes) -> bool:
    """By chance, a scored row would repeat a training row as often as one training row repeats another."""
    repeating = int((np.bincount(training)[training] > 1).sum())
    expected = scored * (repeating + 2) / (len(training) + 2)
    return bool(copies > 2 * expected + 5 * expected**0.5)


def _rows_are_distinctive(columns: Sequence[Column], truth: Array, kind: Codes) -> bool:
    """If rows agreed by chance, many more would agree in all but their most varied feature."""
    rows_of_kind = np.bincount(kind)
    kinds, repeated = len(rows_of_kind), int((rows_of_kind > 1).sum())
    variety = [len(distinct(_hashed([column]))) for column in columns]
    if len(columns) < 3 or max(variety) < LEAST_VARIETY or np.log(variety).sum() < 3 * np.log(kinds):
        return False
    others = [column for place, column in enumerate(columns) if place != np.argmax(variety)]
    return repeated >= max(LEAST_COPIES, 10 * (kinds - len(distinct(_hashed([*others, truth])))))


def _hashed(columns: Sequence[Column]) -> Array:
    mixed = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        mixed ^= column.astype(np.uint64) if is_nominal(column) else column.view(np.uint64)
        mixed ^= mixed >> np.uint64(32)
        mixed *= np.uint64(0x9E3779B97F4A7C15)
    return mixed
