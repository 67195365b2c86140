import threading
import time

import pytest

from evalspec.blocks.memory import MemoryEngine
from evalspec.blocks.threads import run_tasks


def test_a_single_task_runs_on_the_callers_thread():
    assert run_tasks(lambda _: threading.current_thread(), 1, 4, "") == [threading.current_thread()]


def test_as_many_tasks_as_threads_run_at_once_and_no_more():
    meeting = threading.Barrier(3, timeout=10)

    def task(_):
        meeting.wait()
        return threading.get_ident()

    assert len(set(run_tasks(task, 12, 3, ""))) == 3


def test_an_engine_can_be_used_from_inside_its_own_task():
    blocks = MemoryEngine(threads=2).blocks([1, 2, 3])
    assert blocks.collect(lambda x: blocks.collect(lambda y: x * y)) == [[1, 2, 3], [2, 4, 6], [3, 6, 9]]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_work_stops_at_an_error_and_nothing_is_left_running(error):
    started, finished = [], []

    def task(index):
        if index == 1:
            raise error
        started.append(index)
        time.sleep(0.05)
        finished.append(index)

    with pytest.raises(error):
        run_tasks(task, 100, 3, "")
    assert sorted(started) == sorted(finished)
    assert len(started) < 50


def test_an_interrupt_outranks_an_earlier_blocks_error():
    meeting = threading.Barrier(2, timeout=10)

    def task(index):
        meeting.wait()
        raise KeyboardInterrupt if index else ValueError

    with pytest.raises(KeyboardInterrupt):
        run_tasks(task, 2, 2, "")
