"""From a file, or from text, to a checked Spec."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from evalspec.diagnostics import SpecError
from evalspec.language.checking.checker import check
from evalspec.language.parsing.parser import parse
from evalspec.language.parsing.syntax import Token
from evalspec.language.reading.problems import Problems
from evalspec.language.reading.sources import (
    Read,
    Resolve,
    Sources,
    decode,
    read_bytes,
    read_source,
    real_path,
    used_path,
)
from evalspec.language.spec import Spec

__all__ = ["Params", "load_spec", "read_source", "spec_from_text", "used_files"]

Params = Mapping[str, str | float]
_NO_PARAMS: Params = MappingProxyType({})


def load_spec(
    path: Path,
    *,
    params: Params = _NO_PARAMS,
    needs_data: bool = True,
    read: Read = read_bytes,
    resolve: Resolve = real_path,
) -> Spec:
    """Raises SpecError with every error found. No data is read; the spec and those that it uses come from `read`."""
    sources = Sources(path.parent, read, params, Problems(), resolve)
    sources.add(read_source(path, read), str(path), path.name, path)
    return check(sources, needs_data=needs_data)


def spec_from_text(
    text: str, *, folder: Path, name: str = "spec.eval", params: Params = _NO_PARAMS, needs_data: bool = True
) -> Spec:
    """The same for text, whose paths are relative to `folder`."""
    sources = Sources(folder, read_bytes, params, Problems())
    sources.add(decode(text.encode(errors="surrogatepass"), name), name, name, None)
    return check(sources, needs_data=needs_data)


def used_files(path: Path, *, read: Read = read_bytes, resolve: Resolve = real_path) -> set[Path]:
    """The files that a spec names in `use`, resolved; none if it cannot be read."""
    try:
        statements, _ = parse(read_source(path, read), str(path))
    except SpecError:
        return set()
    named = (item for statement in statements if statement.first.text == "use" for item in statement.items[1:2])
    strings = (item.value for item in named if isinstance(item, Token) and item.type == "STRING")
    return {resolve(used_path(path.parent, written)) for written in strings}
