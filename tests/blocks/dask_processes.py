"""A real Dask scheduler and workers, as processes that listen on loopback."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from distributed import Client

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


class Cluster(NamedTuple):
    address: str
    client: Client
    scheduler: subprocess.Popen
    workers: list[subprocess.Popen]


@contextmanager
def dask_processes(folder, workers):
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK, "--scheduler-file", contact]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        contact = folder / "scheduler.json"
        scheduler = start("scheduler", "--port", "0")
        started = [
            start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", folder) for _ in range(workers)
        ]
        address = _address_in(contact)
        client = stack.enter_context(Client(address, set_as_default=False, timeout=5))
        if workers:
            client.wait_for_workers(workers, timeout=60)
        yield Cluster(address, client, scheduler, started)


def _address_in(contact):
    for _ in range(1200):
        try:
            return json.loads(contact.read_text())["address"]
        except (FileNotFoundError, json.JSONDecodeError):
            time.sleep(0.05)
    raise TimeoutError("the scheduler did not start")
