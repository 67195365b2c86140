"""`results.json` to Results and back."""

import msgspec

from evalspec.diagnostics import Diagnostic, EvalspecError, Place
from evalspec.record.types import FORMAT, Results


class _Envelope(msgspec.Struct):
    format: int


def to_json(results: Results) -> bytes:
    # Read back first, so that a 1 in a field of floats is written as 1.0 whether or not the record was ever stored.
    settled = msgspec.json.decode(msgspec.json.encode(results), type=Results)
    return msgspec.json.format(msgspec.json.encode(settled), indent=1) + b"\n"


def from_json(raw: bytes, path: str) -> Results:
    try:
        text = raw.decode("utf-8-sig")
        found = msgspec.json.decode(text, type=_Envelope).format
        if found == FORMAT:
            return msgspec.json.decode(text, type=Results)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        hint = "use the results.json that `evalspec run` wrote, unedited"
        raise EvalspecError(Diagnostic(f"this is not an evalspec record: {error}", Place(path), hint)) from None
    message = f"this record has format {found}, and this version of evalspec reads format {FORMAT}"
    raise EvalspecError(Diagnostic(message, Place(path), "upgrade evalspec" if found > FORMAT else ""))
