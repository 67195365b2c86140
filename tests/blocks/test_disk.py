import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from evalspec.blocks.disk import DiskEngine
from evalspec.diagnostics import EvalspecError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds nameless files through /proc")
MEGABYTE = 2**20


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def open_files(folder, process="self"):
    targets = []
    for descriptor in Path(f"/proc/{process}/fd").iterdir():
        with suppress(FileNotFoundError):
            targets.append(descriptor.readlink())
    return [target for target in targets if target.parent == folder]


@contextmanager
def limited(name, most):
    import resource

    before = resource.getrlimit(getattr(resource, name))
    resource.setrlimit(getattr(resource, name), (most, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(getattr(resource, name), before)


def resident():
    return psutil.Process().memory_info().rss


def test_a_file_goes_with_its_collection_and_all_go_with_the_engine(folder):
    with DiskEngine() as engine:
        kept = engine.blocks([1, 2]).map(np.ones)
        dropped = kept.exchange(lambda block: [block], list, 1)
        assert len(open_files(folder)) == 2
        del dropped
        assert len(open_files(folder)) == 1
    assert open_files(folder) == []


def test_memory_holds_only_the_arrays_in_use(folder):
    with DiskEngine(threads=1) as engine:
        blocks = engine.blocks(range(4)).map(lambda _: {"large": np.ones(5 * MEGABYTE), "small": np.ones(1000)})
        before = resident()
        untouched = blocks.collect(lambda block: (block["small"].sum(), resident())[1])
        touched = blocks.collect(lambda block: (block["large"].sum(), block["large"][:3], resident()))
    assert max(untouched) - before < 10 * MEGABYTE
    assert 30 * MEGABYTE < max(size for *_, size in touched) - before < 60 * MEGABYTE


def test_many_blocks_need_few_file_descriptors(folder):
    with limited("RLIMIT_NOFILE", psutil.Process().num_fds() + 30), DiskEngine() as engine:
        blocks = engine.blocks(range(60)).map(lambda number: np.full((60, 600), number))
        firsts = blocks.exchange(list, np.stack, 60).collect(lambda block: block[:, 0])
    np.testing.assert_array_equal(firsts, np.tile(np.arange(60), (60, 1)))


def test_changing_an_array_does_not_change_the_stored_block(folder):
    with DiskEngine() as engine:
        blocks = engine.blocks([np.ones(10_000)])
        blocks.collect(lambda block: block.fill(0))
        assert blocks.collect(np.sum) == [10_000]


@pytest.mark.parametrize("rows", [100, 100_000], ids=["buffered writes", "direct writes"])
def test_a_disk_that_takes_no_more_is_a_clear_error(folder, rows):
    with limited("RLIMIT_FSIZE", MEGABYTE), pytest.raises(EvalspecError) as caught, DiskEngine() as engine:
        engine.blocks(range(2000)).map(lambda _: np.ones(rows))
    assert str(folder) in str(caught.value)
    assert "TMPDIR" in str(caught.value)
    assert open_files(folder) == list(folder.iterdir()) == []


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_nothing_is_left_however_the_process_ends(tmp_path, ending):
    program = """
import signal, time
from evalspec.blocks.disk import DiskEngine
signal.signal(signal.SIGINT, signal.default_int_handler)
with DiskEngine() as engine:
    engine.blocks(range(1000)).map(lambda _: print(flush=True) or time.sleep(0.05) or bytes(10_000))
"""
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-c", program], env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        process.stdout.readline()
        assert open_files(tmp_path, process.pid)
        process.send_signal(getattr(signal, ending))
        assert process.wait(timeout=10) == -getattr(signal, ending)
    assert list(tmp_path.iterdir()) == []


def test_an_array_that_passes_through_unchanged_is_not_written_again():
    values = np.arange(100_000.0)
    with DiskEngine() as engine:
        first = engine.blocks([{"kept": values, "changed": values}])
        second = first.map(lambda block: {"kept": block["kept"][10:], "changed": block["changed"] + 1})
        halves = second.exchange(lambda block: np.split(block["kept"], 2), np.concatenate, 2)
        del first
        [(_, entry)], [block] = second.parts, second.collect(lambda block: block)
        assert values.nbytes <= entry.length < 1.1 * values.nbytes
        assert np.array_equal(block["kept"], values[10:])
        assert np.array_equal(block["changed"], values + 1)
        assert np.array_equal(np.concatenate(halves.collect(lambda half: half)), values[10:])
