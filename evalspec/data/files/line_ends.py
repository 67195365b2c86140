"""Tells when a file's fingerprint has changed only because its line ends have, as Git's do on Windows."""

import hashlib
from pathlib import Path

_CHUNK = 2**20


def hashes_by_line_end(path: Path) -> tuple[str, str]:
    """The SHA-256 that the file would have with LF, and with CRLF."""
    with_lf, with_crlf = hashlib.sha256(), hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            chunk += file.readline() if chunk.endswith(b"\r") else b""
            with_lf.update(chunk := chunk.replace(b"\r\n", b"\n"))
            with_crlf.update(chunk.replace(b"\n", b"\r\n"))
    return with_lf.hexdigest(), with_crlf.hexdigest()


def line_ends_hint(path: Path, sha256: str) -> str | None:
    """The cause and its cure, if the file would have this SHA-256 with other line ends."""
    changes = dict(zip(hashes_by_line_end(path), ("from LF to CRLF", "from CRLF to LF"), strict=True))
    if not (change := changes.get(sha256.lower())):
        return None
    # Git stores LF whichever it was given, so only `eol` brings CRLF back on every system.
    line = f"*{path.suffix} {'-text' if change.endswith('CRLF') else 'text eol=crlf'}"
    return (
        f"only its line ends have changed, {change}, as a Git checkout can do: "
        f"add the line `{line}` to .gitattributes, and check the file out again"
    )
