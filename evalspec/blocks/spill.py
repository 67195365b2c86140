"""A temporary file of pickled values whose arrays are stored, and found again, without conversion."""

import mmap
import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

import numpy as np

from evalspec.diagnostics import Diagnostic, EvalspecError

ALIGNMENT = 64
LONG_FILE = 1 << 28
SMALL_ARRAY = 4096  # bytes; a smaller one costs less inside the pickle


class SpillSpan(NamedTuple):
    file: "SpillFile"
    start: int
    size: int


class SpillEntry(NamedTuple):
    """Where one value is: its pickle, then its large arrays, each padded to the alignment."""

    start: int
    sizes: tuple[int, ...]
    borrowed: tuple[tuple[int, SpillSpan], ...] = ()  # by position, the arrays that another file already holds

    @property
    def length(self) -> int:
        return sum(map(_padded, self.sizes))


class SpillFile:
    """The file has no name, so no other user can open it and the system frees it however the process ends."""

    def __init__(self) -> None:
        with _disk_errors():
            self._file: Any = tempfile.TemporaryFile(prefix="evalspec-", buffering=1 << 16)  # noqa: SIM115
        self._lock = threading.Lock()
        self._end = 0
        self.close = weakref.finalize(self, _discard, self._file)

    def store(self, values: Iterable[object]) -> list[SpillEntry]:
        """An array that is a view of a stored one is not written again."""
        packed = [pack(value) for value in values]
        entries = []
        with self._lock, _disk_errors():
            self._file.seek(self._end)
            for parts in packed:
                borrowed = {index: found for index, part in enumerate(parts) if (found := _stored_at(part))}
                own = [part[:0] if index in borrowed else part for index, part in enumerate(parts)]
                entries.append(SpillEntry(self._end, tuple(map(len, own)), tuple(borrowed.items())))
                for part in own:
                    self._end += self._file.write(part) + self._file.write(bytes(-len(part) % ALIGNMENT))
            self._file.flush()
        return entries

    def view(self, entry: SpillEntry) -> Any:
        """The value, mapped: an array is read only if it is used, and leaves memory with the value."""
        return _unpack(self.mapped(entry.start, entry.length), entry, SpillFile.mapped)

    def mapped(self, start: int, size: int) -> memoryview:
        lead = start % mmap.ALLOCATIONGRANULARITY
        with _disk_errors():
            mapping = mmap.mmap(self._file.fileno(), lead + size, offset=start - lead, access=mmap.ACCESS_COPY)
        _mappings[mapping] = SpillSpan(self, start - lead, lead + size)
        return memoryview(mapping)[lead:]

    def copied(self, start: int, size: int) -> memoryview:
        content = np.empty(size, np.uint8).data
        with self._lock, _disk_errors():
            self._file.seek(start)
            self._file.readinto(content)
        return content

    def read(self, entries: Iterable[SpillEntry]) -> list[Any]:
        """The values, copied: for many small ones, since each mapping holds a file descriptor."""
        return [_unpack(self.copied(entry.start, entry.length), entry, SpillFile.copied) for entry in entries]


_mappings: weakref.WeakKeyDictionary[mmap.mmap, SpillSpan] = weakref.WeakKeyDictionary()


def _stored_at(array: memoryview) -> SpillSpan | None:
    owner: Any = array
    while isinstance(owner, memoryview | np.ndarray | pickle.PickleBuffer):
        owner = owner.base if isinstance(owner, np.ndarray) else memoryview(owner).obj
    if not isinstance(owner, mmap.mmap) or (whole := _mappings.get(owner)) is None:
        return None
    inner, outer = (np.frombuffer(buffer, np.uint8).ctypes.data for buffer in (array, owner))
    return SpillSpan(whole.file, whole.start + inner - outer, len(array))


def pack(value: object) -> list[memoryview]:
    """The value's pickle, followed by its large arrays, which are not copied."""
    arrays = []

    def keep_inside(buffer: pickle.PickleBuffer) -> bool:
        raw = buffer.raw()
        if len(raw) >= SMALL_ARRAY:
            arrays.append(raw)
        return len(raw) < SMALL_ARRAY

    pickled = pickle.dumps(value, protocol=5, buffer_callback=keep_inside)
    return [memoryview(pickled), *arrays]


def _unpack(content: memoryview, entry: SpillEntry, fetch: Callable[[SpillFile, int, int], memoryview]) -> Any:
    parts, start = [], 0
    for size in entry.sizes:
        parts.append(content[start : start + size])
        start += _padded(size)
    for index, stretch in entry.borrowed:
        parts[index] = fetch(*stretch)
    return pickle.loads(parts[0], buffers=parts[1:])


def _padded(size: int) -> int:
    return size + -size % ALIGNMENT


def _discard(file: IO[bytes]) -> None:
    def close() -> None:
        with suppress(OSError):  # closing retries the write that a full disk refused
            file.close()

    if os.fstat(file.fileno()).st_size > LONG_FILE and threading.main_thread().is_alive():
        threading.Thread(target=close).start()  # freeing it can wait a second for the disk
    else:
        close()


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        folder = tempfile.tempdir or "the temporary folder"
        raise EvalspecError(
            Diagnostic(
                f"the data is too large for memory, and could not be kept in {folder}: {error.strerror or error}",
                hint="free some space there, or set TMPDIR to a folder on a larger disk",
            )
        ) from error
