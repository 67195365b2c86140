import os
import socket
import tempfile
import threading
import time

import numpy as np
import psutil
import pytest

from evalspec.blocks import cluster
from evalspec.blocks.cluster import connect
from evalspec.diagnostics import EvalspecError
from tests.blocks.dask_processes import dask_processes


def refusal(scheduler):
    with pytest.raises(EvalspecError) as caught, connect(scheduler):
        pass
    return str(caught.value)


def test_a_local_cluster_listens_on_loopback_alone_and_leaves_nothing(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with connect("local") as engine:
        workers = set(engine.client.run(os.getpid).values())
        sockets = [each for pid in [os.getpid(), *workers] for each in psutil.Process(pid).net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        with pytest.raises(ZeroDivisionError):
            engine.blocks([0]).map(lambda zero: 1 / zero)
    assert not any(map(psutil.pid_exists, workers))
    assert list(tmp_path.iterdir()) == []
    assert capfd.readouterr() == ("", "")


def test_without_dask_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda _: None)
    assert "dask[distributed]" in refusal("local")


def test_an_address_where_no_scheduler_answers_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert f'no Dask scheduler answers at "{address}"' in refusal(address)


@pytest.mark.parametrize("address", ["", "tcp://127.0.0.1:port", "pigeon://127.0.0.1:0"])
def test_a_malformed_address_is_refused(address):
    assert "tcp://HOST:8786" in refusal(address)


def test_a_cluster_in_trouble(tmp_path, monkeypatch):
    """One cluster, since starting it takes seconds, loses a worker, then the other, then its scheduler."""
    with dask_processes(tmp_path, workers=2) as dask, connect(dask.address) as engine:
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "VERSION", "0.0.0")
            assert "install the same release" in refusal(dask.client)
        assert dask.client.status == "running"

        offset = np.arange(6)
        rows = engine.blocks(range(6)).map(lambda row: time.sleep(0.05) or 10 * row + offset)
        columns = rows.exchange(list, np.array, 6)
        del rows
        assert all(dask.client.has_what().values()), "each worker holds something to lose"
        dask.workers[0].kill()
        np.testing.assert_array_equal(columns.collect(list), offset[:, None] + 10 * offset)

        dask.workers[1].kill()
        dask.workers[1].wait()
        monkeypatch.setattr(cluster, "SECONDS_FOR_A_WORKER", 0.2)
        assert "no Dask worker" in refusal(dask.client)

        threading.Timer(0.3, dask.scheduler.kill).start()
        with pytest.raises(EvalspecError, match="scheduler went away"):
            columns.collect(list)
