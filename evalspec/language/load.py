"""From a file, or from text, to a checked Spec."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from evalspec.language.checking.checker import check
from evalspec.language.reading.problems import Problems
from evalspec.language.reading.sources import Read, Resolve, Sources, decode, read_bytes, read_source, real_path
from evalspec.language.spec import Spec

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
