"""Blocks held in temporary files, so that memory holds only those being worked on."""

import pickle
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, Self
from weakref import WeakSet

from evalspec.blocks.base import COMPUTING, REGROUPING, Blocks, P, T_co, U, check_pieces, side_by_side
from evalspec.blocks.spill import SpillEntry, SpillFile
from evalspec.blocks.threads import default_threads, run_tasks


class DiskEngine:
    """Each collection has one file, which goes when the collection is dropped or the engine's context ends."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or default_threads()
        self._files: WeakSet[SpillFile] = WeakSet()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for file in list(self._files):
            file.close()

    def blocks(self, items: Iterable[U]) -> Blocks[U]:
        file = self.new_file()
        return DiskBlocks(self, file, [file.store([item])[0] for item in items])

    def new_file(self) -> SpillFile:
        file = SpillFile()
        self._files.add(file)
        return file


class DiskBlocks(Generic[T_co]):
    def __init__(self, engine: DiskEngine, file: SpillFile, entries: list[SpillEntry]) -> None:
        self.engine = engine
        self.parts = [(file, entry) for entry in entries]

    def __len__(self) -> int:
        return len(self.parts)

    def map(self, function: Callable[..., U], *beside: Any) -> Blocks[U]:
        file = self.engine.new_file()
        return DiskBlocks(self.engine, file, self._each(lambda *blocks: file.store([function(*blocks)])[0], beside))

    def collect(self, function: Callable[..., U], *beside: Any) -> list[U]:
        # An answer is copied, because a view of a block would keep the whole block in memory.
        return self._each(lambda *blocks: pickle.loads(pickle.dumps(function(*blocks), protocol=5)), beside)

    def exchange(
        self, split: Callable[..., Sequence[P]], merge: Callable[[list[P]], U], count: int, *beside: Any
    ) -> Blocks[U]:
        pieces, merged = self.engine.new_file(), self.engine.new_file()
        entries = self._each(lambda *blocks: pieces.store(check_pieces(split(*blocks), count)), beside)

        def merge_share(index: int) -> SpillEntry:
            return merged.store([merge(pieces.read(of_block[index] for of_block in entries))])[0]

        return DiskBlocks(self.engine, merged, run_tasks(merge_share, count, self.engine.threads, REGROUPING))

    def _each(self, function: Callable[..., U], beside: Sequence[Any]) -> list[U]:
        arguments = side_by_side(self, *beside)

        def task(index: int) -> U:
            return function(*(file.view(entry) for file, entry in arguments[index]))

        return run_tasks(task, len(self), self.engine.threads, COMPUTING)
