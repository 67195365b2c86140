"""Blocks held by the workers of a Dask cluster.

Everything on a worker is the result of a task that the scheduler remembers, never scattered data,
so whatever a dying worker takes with it is computed again.
"""
# mypy: allow-untyped-calls

import math
import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic

import cloudpickle  # type: ignore[import-untyped]
import dask.config
from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError
from distributed.comm.core import CommClosedError

from evalspec.blocks.base import COMPUTING, REGROUPING, Blocks, P, T_co, U, check_pieces, side_by_side
from evalspec.blocks.spill import pack
from evalspec.diagnostics import Diagnostic, EvalspecError
from evalspec.progress import stage

Key = tuple[str, int]


class Parcel:
    """A value that knows its size, by which Dask decides what to move and what to spill."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.size = sum(map(len, pack(value)))

    def __sizeof__(self) -> int:
        return self.size


class Graph:
    """Tasks to be submitted together."""

    def __init__(self) -> None:
        self.tasks: dict[Key, Any] = {}
        self._token = uuid.uuid4().hex

    def add(self, function: Callable[..., Any], *inputs: "Key | Future[Any]", **constants: Any) -> Key:
        key = (f"evalspec{function.__name__}-{self._token}", len(self.tasks))
        self.tasks[key] = (partial(function, **constants), *inputs)
        return key


class ClusterEngine:
    def __init__(self, client: Client) -> None:
        self.client = client

    def blocks(self, items: Iterable[U]) -> Blocks[U]:
        graph = Graph()
        keys = [graph.add(_item, pickled=pickle.dumps(item, protocol=5)) for item in items]
        return ClusterBlocks(self, self.compute(graph, keys, COMPUTING))

    def compute(self, graph: Graph, keys: list[Key], title: str) -> "list[Future[Parcel]]":
        """Run the graph until the tasks of these keys are done; raise the first one's error."""
        if not keys:
            return []
        with _cluster_errors(), stage(title, len(keys)) as advance:
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
                futures: list[Future[Parcel]] = self.client.get(graph.tasks, keys, sync=False)
            graph.tasks.clear()  # so that the scheduler alone holds the inputs, and frees each after its use
            for future in futures:
                if (error := future.exception()) is not None:
                    self.client.cancel(futures)
                    raise error
                if future.cancelled():
                    raise CancelledError
                advance()
        return futures


class ClusterBlocks(Generic[T_co]):
    def __init__(self, engine: ClusterEngine, parts: "list[Future[Parcel]]") -> None:
        self.engine = engine
        self.parts = parts

    def __len__(self) -> int:
        return len(self.parts)

    def __reduce__(self) -> tuple[Any, ...]:
        """A function may capture a table for its labels; the table's blocks do not travel with it."""
        return (object, ())

    def map(self, function: Callable[..., U], *beside: Any) -> Blocks[U]:
        return ClusterBlocks(self.engine, self._each(function, beside))

    def collect(self, function: Callable[..., U], *beside: Any) -> list[U]:
        answers = self._each(function, beside)
        with _cluster_errors():
            return [parcel.value for parcel in self.engine.client.gather(answers)]

    def exchange(
        self, split: Callable[..., Sequence[P]], merge: Callable[[list[P]], U], count: int, *beside: Any
    ) -> Blocks[U]:
        """Pieces travel in two hops, so n blocks need about 2n√n tasks, not n², and no task exceeds a block's size.

        The first hop bundles what a batch of old blocks has for a batch of new ones; the second deals it out.
        """
        pieces = self._each(lambda *blocks: list(check_pieces(split(*blocks), count)), beside)
        graph = Graph()
        pickled = cloudpickle.dumps(merge)
        keys = []
        for targets in _batches(count):
            bundles = [
                graph.add(_bundle, *(graph.add(_pick, pieces[source], wanted=targets) for source in sources))
                for sources in _batches(len(pieces))
            ]
            for place in range(len(targets)):
                shares = [graph.add(_pick, bundle, wanted=[place]) for bundle in bundles]
                keys.append(graph.add(_merge, *shares, pickled=pickled))
        del pieces
        return ClusterBlocks(self.engine, self.engine.compute(graph, keys, REGROUPING))

    def _each(self, function: Callable[..., Any], beside: Sequence[Any]) -> "list[Future[Parcel]]":
        graph = Graph()
        pickled = cloudpickle.dumps(function)
        keys = [graph.add(_apply, *blocks, pickled=pickled) for blocks in side_by_side(self, *beside)]
        return self.engine.compute(graph, keys, COMPUTING)


def _batches(count: int) -> list[range]:
    size = math.isqrt(count) + 1
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def _item(*, pickled: bytes) -> Parcel:
    return Parcel(pickle.loads(pickled))


def _apply(*blocks: Parcel, pickled: bytes) -> Parcel:
    return Parcel(pickle.loads(pickled)(*(block.value for block in blocks)))


def _pick(pieces: Parcel, *, wanted: Sequence[int]) -> Parcel:
    return Parcel([pieces.value[index] for index in wanted])


def _bundle(*by_source: Parcel) -> Parcel:
    return Parcel(list(zip(*(pieces.value for pieces in by_source), strict=True)))


def _merge(*shares: Parcel, pickled: bytes) -> Parcel:
    return Parcel(pickle.loads(pickled)([piece for share in shares for piece in share.value[0]]))


@contextmanager
def _cluster_errors() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise EvalspecError(
            Diagnostic(
                "one Dask worker after another died on the same block of rows",
                hint="give each worker more memory or fewer threads; its log has the cause",
            )
        ) from error
    except (CancelledError, ClosedClientError, CommClosedError) as error:
        raise EvalspecError(Diagnostic("the Dask scheduler went away, or cancelled the work")) from error
