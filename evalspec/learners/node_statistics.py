"""What each node of a level holds."""

import numpy as np
from msgspec import Struct

from evalspec.arrays import Array, Codes, Floats
from evalspec.learners.entries import Entries
from evalspec.learners.examples import TIE, Examples
from evalspec.learners.impurity import Measure, x_log_x
from evalspec.runs import first_best, lengths_of, starts_of, tally


class NodeStatistics(Struct, frozen=True):
    size: Floats  # rows, with their fractions and copies
    mass: Floats  # the same, weighted
    value: Array  # the largest class, or the mean
    impurity: Floats
    errors: Floats  # the mass outside the largest class
    others: Floats  # the rows outside it; in regression, all rows unless the target is constant
    classes: Codes  # how many classes are present; the next two list them, node after node
    label: Codes
    label_mass: Floats


def summarise(examples: Examples, entries: Entries, nodes: int, measure: Measure) -> NodeStatistics:
    """Every node must have an entry."""
    target = examples.target[entries.row]
    if measure == "variance":
        return _of_numbers(target, entries, nodes)
    columns = [entries.size] if entries.weight is None else [entries.size, entries.mass]
    cell, sums = tally(entries.node * examples.classes + target, nodes * examples.classes, columns)
    cell_size, cell_mass = sums[0].astype(np.float64), sums[-1].astype(np.float64)
    node, label = np.divmod(cell, examples.classes)
    starts = starts_of(node)
    classes = lengths_of(starts, len(cell))
    size, mass = np.add.reduceat(cell_size, starts), np.add.reduceat(cell_mass, starts)
    share = cell_mass / mass[node]
    largest = first_best(share, starts, classes, TIE)
    impurity = np.add.reduceat(-x_log_x(share) if measure == "entropy" else share * (1 - share), starts) + 0.0
    errors, others = mass - cell_mass[largest], size - cell_size[largest]
    return NodeStatistics(size, mass, label[largest], impurity, errors, others, classes, label, cell_mass)


def _of_numbers(target: Floats, entries: Entries, nodes: int) -> NodeStatistics:
    node, each = entries.node, entries.mass

    def total(values: Floats) -> Array:
        return np.bincount(node, values if each is None else values * each, nodes)

    size = np.bincount(node, entries.size, nodes).astype(np.float64)
    mass = size if entries.weight is None else np.bincount(node, each, nodes).astype(np.float64)
    # Sums are taken about one of the node's own values, so that a constant node is exactly constant.
    origin = np.full(nodes, np.inf)
    np.minimum.at(origin, node, target)
    offset = target - origin[node]
    mean = total(offset) / mass
    variance = total(np.square(offset - mean[node])) / mass
    none = np.zeros(nodes, dtype=np.intp)
    return NodeStatistics(
        size, mass, origin + mean, variance, variance * mass, size * (variance > 0), none, none[:0], mass[:0]
    )
