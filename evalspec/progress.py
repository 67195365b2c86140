"""Tells whoever is watching how far long work has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stage(title: str, steps: int) -> Iterator[Callable[[], None]]:
    """Name a stretch of work; call what this yields after each step, from any thread."""
    yield lambda: None
