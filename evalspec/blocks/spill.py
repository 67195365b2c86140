"""A temporary file of pickled values whose arrays are stored, and found again, without conversion."""

import mmap
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

from evalspec.diagnostics import Diagnostic, EvalspecError

ALIGNMENT = 64
SMALL_ARRAY = 4096  # bytes; a smaller one costs less inside the pickle


class Entry(NamedTuple):
    """Where one value is: its pickle, then its large arrays, each padded to the alignment."""

    start: int
    sizes: tuple[int, ...]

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

    def store(self, values: Iterable[object]) -> list[Entry]:
        packed = [pack(value) for value in values]
        entries = []
        with self._lock, _disk_errors():
            self._file.seek(self._end)
            for parts in packed:
                entries.append(Entry(self._end, tuple(map(len, parts))))
                for part in parts:
                    self._end += self._file.write(part) + self._file.write(bytes(-len(part) % ALIGNMENT))
            self._file.flush()
        return entries

    def view(self, entry: Entry) -> Any:
        """The value, mapped: an array is read only if it is used, and leaves memory with the value."""
        lead = entry.start % mmap.ALLOCATIONGRANULARITY
        with _disk_errors():
            mapped = mmap.mmap(
                self._file.fileno(), lead + entry.length, offset=entry.start - lead, access=mmap.ACCESS_COPY
            )
        return _unpack(memoryview(mapped)[lead:], entry)

    def read(self, entries: Iterable[Entry]) -> list[Any]:
        """The values, copied: for many small ones, since each mapping holds a file descriptor."""
        contents = [(memoryview(bytearray(entry.length)), entry) for entry in entries]
        with self._lock, _disk_errors():
            for content, entry in contents:
                self._file.seek(entry.start)
                self._file.readinto(content)
        return [_unpack(content, entry) for content, entry in contents]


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


def _unpack(content: memoryview, entry: Entry) -> Any:
    parts, start = [], 0
    for size in entry.sizes:
        parts.append(content[start : start + size])
        start += _padded(size)
    return pickle.loads(parts[0], buffers=parts[1:])


def _padded(size: int) -> int:
    return size + -size % ALIGNMENT


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing retries the write that a full disk refused
        file.close()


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
