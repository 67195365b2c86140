"""The rows of some nodes, summed by feature, node, value and class."""

from typing import Any

import numpy as np
from msgspec import Struct

from evalspec.arrays import Codes
from evalspec.learners.coding import Coded
from evalspec.learners.frontier import Frontier
from evalspec.learners.runs import Array, bits, lengths_of, starts_of, tally


class Cells(Struct, frozen=True, kw_only=True):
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


def cells_of(coded: Coded, frontier: Frontier, features: Codes, nodes: range) -> Cells | None:
    """None when these features are missing throughout these nodes."""
    entries = slice(frontier.bounds[nodes.start], frontier.bounds[nodes.stop])
    rows = frontier.row[entries]
    label_bits, code_bits = bits(coded.examples.classes), bits(coded.space[features].max())
    run_shift = code_bits + label_bits
    space = len(features) * len(nodes) << run_shift
    integer: type[np.signedinteger[Any]] = np.int32 if space < 2**31 else np.int64

    if len(rows) >= 2000:
        keys = np.empty((len(features), len(rows)), dtype=np.int32)
        for feature, line in zip(features, keys, strict=True):
            coded.codes[feature].take(rows, out=line, mode="wrap")
    else:
        keys = coded.codes[features[:, None], rows]
    keys = keys.astype(integer, copy=False)
    keys <<= label_bits
    if frontier.label is not None:
        keys |= frontier.label[entries].astype(integer)
    if len(nodes) > 1:
        keys |= (frontier.node[entries] - nodes.start).astype(integer) << run_shift
    if len(features) > 1:
        keys += (np.arange(len(features), dtype=integer) * len(nodes) << run_shift)[:, None]
    columns = [None if column is None else np.tile(column[entries], len(features)) for column in frontier.sums]
    cell, sums = tally(keys.ravel(), space, columns)

    code_mask = (1 << code_bits) - 1
    if coded.incomplete[features].any():
        known = (cell & code_mask << label_bits != 0).nonzero()[0]
        cell, sums = cell[known], [column[known] for column in sums]
    if not len(cell):
        return None
    starts = starts_of(cell >> run_shift)
    feature, node = np.divmod(cell[starts].astype(np.intp) >> run_shift, len(nodes))
    return Cells(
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
