"""Errors as data: what is wrong, where, and how to mend it."""

from msgspec import Struct


class Place(Struct, frozen=True):
    """A position in a spec or a data file. Lines and columns count from 1; 0 is unknown."""

    path: str
    line: int = 0
    column: int = 0
    length: int = 1
    source: str = ""  # the whole line


class Diagnostic(Struct, frozen=True):
    message: str
    place: Place | None = None
    hint: str = ""

    def __str__(self) -> str:
        return f"error: {self.message}"


class EvalspecError(Exception):
    """Work that could not be done, with every reason that was found."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class SpecError(EvalspecError):
    """The spec is at fault."""


class DataError(EvalspecError):
    """A data file is at fault, or does not fit the spec."""
