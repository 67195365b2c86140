import io
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from evalspec import progress


class Screen(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def terminal_type(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "REFRESH", 0.01)


def test_long_work_on_a_terminal_shows_its_outermost_stage(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", screen := Screen())
    with progress.stage("Folds [of] m\x07", 400) as advance, progress.stage("Inner", 2), progress.shown():
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: advance(), range(300)))
        deadline = time.monotonic() + 30
        while "75%" not in screen.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    assert "Folds [of] m " in screen.getvalue()
    assert "75%" in screen.getvalue()
    assert "Inner" not in screen.getvalue()


@pytest.mark.parametrize(("stream", "patience"), [(Screen, 60), (io.StringIO, 0)])
def test_short_work_and_logs_get_no_bar(stream, patience, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", patience)
    monkeypatch.setattr(sys, "stderr", screen := stream())
    with progress.shown(), progress.stage("Folds", 2) as advance:
        advance()
        time.sleep(0.05)
    assert screen.getvalue() == ""
