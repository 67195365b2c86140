"""Blocks held in a list."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic

from evalspec.blocks.base import COMPUTING, REGROUPING, Blocks, P, T_co, U, check_pieces, side_by_side
from evalspec.blocks.threads import default_threads, run_tasks


class MemoryEngine:
    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or default_threads()

    def blocks(self, items: Iterable[U]) -> Blocks[U]:
        return MemoryBlocks(self, list(items))


class MemoryBlocks(Generic[T_co]):
    def __init__(self, engine: MemoryEngine, parts: list[T_co]) -> None:
        self.engine = engine
        self.parts = parts

    def __len__(self) -> int:
        return len(self.parts)

    def map(self, function: Callable[..., U], *beside: Any) -> Blocks[U]:
        return MemoryBlocks(self.engine, self.collect(function, *beside))

    def collect(self, function: Callable[..., U], *beside: Any) -> list[U]:
        arguments = side_by_side(self, *beside)
        return run_tasks(lambda index: function(*arguments[index]), len(self), self.engine.threads, COMPUTING)

    def exchange(
        self, split: Callable[..., Sequence[P]], merge: Callable[[list[P]], U], count: int, *beside: Any
    ) -> Blocks[U]:
        pieces = self.collect(lambda *blocks: check_pieces(split(*blocks), count), *beside)
        shares = {index: [of_block[index] for of_block in pieces] for index in range(count)}
        del pieces  # so that each share is freed once it is merged
        merged = run_tasks(lambda index: merge(shares.pop(index)), count, self.engine.threads, REGROUPING)
        return MemoryBlocks(self.engine, merged)
