"""Annotations, which GitHub Actions shows beside the lines of a spec."""

import os
from pathlib import Path
from typing import Literal

from evalspec.diagnostics import Place

Level = Literal["error", "warning"]

_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def in_github_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def annotation(level: Level, title: str, message: str, place: Place | None) -> str:
    """One workflow command, on one line.

    >>> annotation("error", "a, b", "50%\\n::warning::", Place("a.eval", 3))
    '::error file=a.eval,line=3,title=a%2C b::50%25%0A::warning::'
    """
    properties: dict[str, object] = {}
    if place:
        properties = {"file": _in_repository(place.path), "line": place.line, "col": place.column}
    properties["title"] = title
    listed = ",".join(f"{key}={str(value).translate(_PROPERTY)}" for key, value in properties.items() if value)
    return f"::{level} {listed}::{message.translate(_MESSAGE)}"


def _in_repository(path: str) -> str:
    """GitHub finds a file by its path from the repository's root, whatever the step's working directory."""
    whole = Path(path).resolve()
    root = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    return whole.relative_to(root).as_posix() if whole.is_relative_to(root) else path
