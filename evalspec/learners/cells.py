"""The rows of some nodes, summed by feature, node, value and class."""

from typing import Any

import numpy as np
from msgspec import Struct

from evalspec.arrays import Array, Codes
from evalspec.learners.coding import Coded
from evalspec.learners.frontier import Frontier
from evalspec.learners.impurity import Purity
from evalspec.learners.narrowing import Bar, narrowed
from evalspec.runs import bits, lengths_of, starts_of, tally


class ValueCells(Struct, frozen=True, kw_only=True):
    """Known values only. A run holds the cells of one feature at one node, in order of value."""

    place: Codes  # the run and the value's code
    code_mask: int  # picks the code from a place
    label: Codes
    mass: Array
    size: Array
    deviation: Array | None  # in regression
    # For each run:
    starts: Codes
    lengths: Codes
    feature: Codes
    node: Codes


def cells_of(
    coded: Coded, frontier: Frontier, features: Codes, nodes: range, purity: Purity, bar: Bar | None
) -> ValueCells | None:
    """With a bar there is one feature, and values whose cuts cannot reach it are lumped together or left out."""
    entries = frontier.entries(nodes)
    label_bits, code_bits = bits(frontier.classes), bits(coded.space[features].max())
    run_shift = code_bits + label_bits
    space = len(features) * len(nodes) << run_shift
    integer: type[np.signedinteger[Any]] = np.int32 if space < 2**31 else np.int64

    codes = coded.take(features, frontier.row[entries])
    if bar is not None:
        node, codes, label, columns = narrowed(codes[0], int(coded.space[features[0]]), frontier, nodes, purity, bar)
        keys = node << run_shift | codes << label_bits | label
    else:
        keys = np.left_shift(codes, label_bits, dtype=integer)
        of_entry = (np.arange(len(nodes), dtype=integer) << run_shift).repeat(frontier.held(nodes))
        keys |= of_entry if frontier.label is None else of_entry | frontier.label[entries].astype(integer)
        if len(features) > 1:
            keys += (np.arange(len(features), dtype=integer) * len(nodes) << run_shift)[:, None]
        columns = [None if column is None else np.tile(column[entries], len(features)) for column in frontier.sums]
    cell, sums = tally(keys.ravel(), space, columns)

    code_mask = (1 << code_bits) - 1
    if coded.gaps[features].any():
        known = (cell & code_mask << label_bits != 0).nonzero()[0]
        cell, sums = cell[known], [column[known] for column in sums]
    if not len(cell):
        return None
    starts = starts_of(cell >> run_shift)
    feature, node = np.divmod(cell[starts].astype(np.intp) >> run_shift, len(nodes))
    return ValueCells(
        place=cell >> label_bits,
        code_mask=code_mask,
        label=cell & (1 << label_bits) - 1,
        mass=sums[0],
        size=sums[1 if frontier.weighted else 0],
        deviation=sums[-1] if frontier.label is None else None,
        starts=starts,
        lengths=lengths_of(starts, len(cell)),
        feature=features[feature],
        node=node + nodes.start,
    )
