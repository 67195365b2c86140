import gc

import numpy as np
import pytest

from evalspec.metrics.engine.scored_rows import View
from evalspec.metrics.engine.sorted_scores import DistinctScores


@pytest.mark.parametrize("design", ["", "cluster c", "weight w"])
def test_no_block_waits_for_the_garbage_collector(evaluate, design):
    """One that did would stay in memory, with all the others, however large the data."""
    random = np.random.default_rng(0)
    rows = {"y": random.integers(0, 2, 99), "p": random.random(99), "c": np.arange(99) % 9, "w": np.arange(99) + 1}
    spec = f"""task binary; target y; positive 1; {design}
    model a {{ probability p; threshold 0.5 }}; model b {{ probability p; threshold 0.4 }}; baseline a
    fairness by c; suggest threshold maximize f1; require recall >= 0.5 * overall(recall) in each c"""
    gc.collect()
    gc.disable()
    try:
        evaluate(spec, rows)
        assert not [held for held in gc.get_objects() if type(held) in (View, DistinctScores)]
    finally:
        gc.enable()
