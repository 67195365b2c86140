"""Connects to a Dask cluster, or starts one on this machine."""
# mypy: allow-untyped-calls

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from evalspec.blocks.base import Engine
from evalspec.blocks.threads import default_threads
from evalspec.diagnostics import Diagnostic, EvalspecError
from evalspec.progress import stage
from evalspec.version import VERSION

if TYPE_CHECKING:
    from distributed import Client

LOOPBACK = "127.0.0.1"
SECONDS_TO_CONNECT = 5
SECONDS_FOR_A_WORKER = 120  # a cluster that grows on demand needs a while


@contextmanager
def connect(scheduler: "str | Client") -> Iterator[Engine]:
    """An engine on the scheduler at an address, on a new cluster for "local", or on a client, which stays open."""
    if find_spec("distributed") is None:
        raise _error("running on a scheduler needs Dask", 'install it with: pip install "dask[distributed]"')
    from evalspec.blocks.futures import ClusterEngine

    with ExitStack() as stack:
        if scheduler == "local":
            client = stack.enter_context(_local_client())
        else:
            client = stack.enter_context(_client_at(scheduler)) if isinstance(scheduler, str) else scheduler
            _wait_for_a_worker(client)
            _check_versions(client)
        yield ClusterEngine(client)


@contextmanager
def _local_client() -> Iterator["Client"]:
    import dask.config
    from distributed import Client, LocalCluster

    with (
        tempfile.TemporaryDirectory(prefix="evalspec-", ignore_cleanup_errors=True) as folder,
        dask.config.set({"temporary-directory": folder}),
        LocalCluster(
            n_workers=max(default_threads(), (os.cpu_count() or 1) // 2),
            host=LOOPBACK,
            scheduler_port=0,
            dashboard_address=None,
            # The scheduler serves HTTP even without a dashboard, and by default on a fixed port.
            scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0", "dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def _client_at(address: str) -> "Client":
    from distributed import Client

    class TidyClient(Client):
        """Left to the garbage collector, a client that failed to connect can deadlock the next one."""

        def start(self, **options: Any) -> None:
            try:
                super().start(**options)
            except BaseException:
                self.close()
                raise

    hint = 'give the address that "dask scheduler" prints, such as tcp://HOST:8786, or "local"'
    if not address.strip():  # Dask would start a cluster of its own
        raise _error("the scheduler's address is empty", hint)
    try:
        return TidyClient(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise _error(f'no Dask scheduler answers at "{address}": {error}', hint) from error


def _wait_for_a_worker(client: "Client") -> None:
    with stage("Waiting for a Dask worker", 1) as advance:
        try:
            client.submit(int, pure=False).result(timeout=SECONDS_FOR_A_WORKER)
        except TimeoutError as error:
            raise _error(
                f"no Dask worker was free within {SECONDS_FOR_A_WORKER} seconds", "start one with: dask worker ADDRESS"
            ) from error
        advance()


def _check_versions(client: "Client") -> None:
    """Another release on a worker could give other numbers under this release's name."""

    def installed() -> Any:  # nested, so that it is sent whole to machines that cannot import this module
        try:
            from evalspec.version import VERSION
        except ImportError:
            return None
        return VERSION

    versions = {f"worker {address}": version for address, version in client.run(installed).items()}
    for machine, version in {"scheduler": client.run_on_scheduler(installed), **versions}.items():
        if version != VERSION:
            raise _error(
                f"the Dask {machine} has {f'evalspec {version}' if version else 'no evalspec'}, and this is {VERSION}",
                "install the same release on the scheduler and on every worker",
            )


def _error(message: str, hint: str) -> EvalspecError:
    return EvalspecError(Diagnostic(message, hint=hint))
