"""What blocks/base.py promises, on each engine."""

import time
from contextlib import contextmanager

import numpy as np
import pytest

from evalspec.blocks import futures, threads
from evalspec.blocks.block import Block
from evalspec.blocks.cluster import connect
from evalspec.blocks.disk import DiskEngine
from evalspec.blocks.memory import MemoryEngine
from evalspec.diagnostics import DataError, Diagnostic, Place


@pytest.fixture(scope="module", params=["memory", "one thread", "disk", "dask"])
def engine(request):
    if request.param == "disk":
        with DiskEngine(threads=3) as engine:
            yield engine
    elif request.param == "dask":
        with connect("local") as engine:
            yield engine
    else:
        yield MemoryEngine(threads=3 if request.param == "memory" else 1)


def values(blocks):
    return blocks.collect(lambda block: block)


@pytest.mark.parametrize("count", [0, 1, 2, 17])
def test_order_and_length_are_kept(engine, count):
    step = 3
    blocks = engine.blocks(number for number in range(count)).map(lambda number: number * step)
    assert len(blocks) == count
    assert blocks.engine is engine
    assert values(blocks) == list(range(0, count * step, step))


def test_order_does_not_depend_on_who_finishes_first(engine):
    assert engine.blocks([0.1, 0.0, 0.05]).collect(lambda wait: time.sleep(wait) or wait) == [0.1, 0.0, 0.05]


def test_values_that_look_like_tasks_stay_values(engine):
    items = [None, "", (len, "abc"), [1, (2, 3)], {"a": []}, b"", (), "ทุเรียน"]
    assert values(engine.blocks(items).map(lambda item: item)) == items


def test_collections_side_by_side(engine):
    tens, ones = engine.blocks([10, 20]), engine.blocks([1, 2])
    sums = tens.map(lambda ten, one: ten + one, ones)
    assert sums.collect(lambda *all_three: all_three, tens, ones) == [(11, 10, 1), (22, 20, 2)]
    assert values(tens.exchange(lambda ten, one: [ten, one], list, 2, ones)) == [[10, 20], [1, 2]]


def test_collections_that_do_not_match_are_refused(engine):
    with pytest.raises(ValueError, match="shorter"):
        engine.blocks([1, 2]).map(max, engine.blocks([1]))
    with pytest.raises(ValueError, match="one engine"):
        engine.blocks([1]).map(max, MemoryEngine().blocks([1]))


@pytest.mark.parametrize(("sources", "count"), [(0, 2), (1, 1), (1, 5), (5, 1), (4, 9), (11, 7)])
def test_exchange_gives_each_block_its_pieces_in_order(engine, sources, count):
    exchanged = engine.blocks(range(sources)).exchange(lambda old: [(old, new) for new in range(count)], list, count)
    assert values(exchanged) == [[(old, new) for old in range(sources)] for new in range(count)]


def test_exchange_sorts(engine):
    numbers = np.random.default_rng(0).random(60_000)

    def by_range(block):
        ordered = np.sort(block)
        return np.split(ordered, np.searchsorted(ordered, [0.1, 0.1, 0.101, 0.7]))

    ranges = engine.blocks(np.split(numbers, 6)).exchange(by_range, lambda pieces: np.sort(np.concatenate(pieces)), 5)
    np.testing.assert_array_equal(np.concatenate(values(ranges)), np.sort(numbers))


def test_a_wrong_number_of_pieces_is_refused(engine):
    with pytest.raises(ValueError, match="3 pieces, not 2"):
        engine.blocks([1, 2]).exchange(lambda _: [1, 2, 3], list, 2)


@pytest.mark.parametrize("rows", [1, 5_001])
def test_arrays_of_every_layout_survive(engine, rows):
    grid = np.random.default_rng(rows).random((rows, 3))
    block = Block(
        rows=rows,
        truth={"target": (grid[:, 0] > 0.5).astype(np.int8)},
        outputs={
            "a": {"score": grid[:, 1], "probabilities": grid},
            "b": {"probabilities": np.asfortranarray(grid)},
        },
        numbers={"empty": np.empty(0), "backwards": grid[::-1, 2]},
        held_out=grid[:, 2] > 0.5,
    )

    def arrays(block):
        a, b = block.outputs.values()
        return [*block.truth.values(), *a.values(), *b.values(), *block.numbers.values(), block.held_out]

    stored = engine.blocks([block, block]).map(lambda block: block)
    assert all(stored.collect(lambda block: all(array.flags.aligned for array in arrays(block))))
    for found, expected in zip(stored.collect(arrays)[1], arrays(block), strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("step", ["map", "collect", "split", "merge"])
def test_the_first_blocks_error_is_raised_whole(engine, step):
    def check(part):
        time.sleep(0.1 if part == 1 else 0)
        if part:
            raise DataError(Diagnostic("not a number", Place(f"part-{part}.csv", 7), "declare it"))
        return range(4)

    blocks = engine.blocks(range(4))
    work = {
        "map": lambda: blocks.map(check),
        "collect": lambda: blocks.collect(check),
        "split": lambda: blocks.exchange(check, list, 4),
        "merge": lambda: blocks.exchange(lambda _: range(4), lambda pieces: check(pieces[0]), 4),
    }
    with pytest.raises(DataError) as caught:
        work[step]()
    assert caught.value.diagnostics == (Diagnostic("not a number", Place("part-1.csv", 7), "declare it"),)
    assert values(blocks) == [0, 1, 2, 3]


def test_a_function_may_capture_something_that_holds_a_collection(engine):
    table = {"blocks": engine.blocks([0, 1]), "classes": ("no", "yes")}
    assert table["blocks"].collect(lambda code: table["classes"][code]) == ["no", "yes"]


def test_a_task_may_use_an_engine_of_its_own(engine):
    totals = engine.blocks([3, 4]).collect(lambda size: sum(MemoryEngine().blocks(range(size)).collect(abs)))
    assert totals == [3, 6]


def test_every_pass_reports_its_progress(engine, monkeypatch):
    stages = []

    @contextmanager
    def stage(title, steps):
        done = []
        yield lambda: done.append(1)
        stages.append((title, steps, len(done)))

    blocks = engine.blocks(range(5))
    monkeypatch.setattr(threads, "stage", stage)
    monkeypatch.setattr(futures, "stage", stage)
    blocks.exchange(lambda _: range(3), list, 3).collect(len)
    assert stages == [("Computing", 5, 5), ("Regrouping", 3, 3), ("Computing", 3, 3)]
