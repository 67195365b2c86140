"""Bring each catalogue in step with the source, and compile it: `python templates/translations/update.py`."""

import ast
import io
from collections.abc import Iterator
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

FOLDER = Path(__file__).resolve().parent
ROOT = FOLDER.parent.parent
# Which arguments hold a message: of functions anywhere, and of the methods of the report's `Writer`.
FUNCTIONS = {"translatable": slice(0, 1), "finding": slice(1, 2)}
METHODS = {"say": slice(0, 1), "count": slice(0, 2)}

Message = str | tuple[str, ...]


def python_messages(path: Path) -> Iterator[Message]:
    """Babel's own reader misses a call inside another, or inside an f-string."""
    calls = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        match call.func:
            case ast.Name(name) if name in FUNCTIONS:
                arguments = call.args[FUNCTIONS[name]]
            case ast.Attribute(ast.Name("w" | "self") | ast.Attribute(_, "_w"), name) if name in METHODS:
                arguments = call.args[METHODS[name]] if "report" in path.relative_to(ROOT).parts else []
            case _:
                continue
        texts = tuple(str(argument.value) for argument in arguments if isinstance(argument, ast.Constant))
        if any(map(is_composed, arguments)):
            raise SystemExit(f"{path}:{call.lineno}: a message must be one literal, or it cannot be translated")
        if texts:
            yield texts if len(texts) > 1 else texts[0]


def is_composed(argument: ast.expr) -> bool:
    """A choice between named messages is not: each is found where it is marked."""
    if isinstance(argument, ast.IfExp):
        return not (isinstance(argument.body, ast.Name) and isinstance(argument.orelse, ast.Name))
    return isinstance(argument, ast.JoinedStr | ast.BinOp)


def template_messages(path: Path) -> Iterator[Message]:
    options = {"trimmed": "true", "newstyle_gettext": "true", "silent": "false"}
    return (message for _, message, _, _ in extract_from_file("jinja2.ext:babel_extract", path, options=options))


def source_messages() -> Catalog:
    messages = Catalog()
    for pattern, reader in (("evalspec/**/*.py", python_messages), ("templates/**/*.html", template_messages)):
        for path in sorted(ROOT.glob(pattern)):
            for message in reader(path):
                messages.add(message)
    return messages


def read(path: Path) -> Catalog:
    with path.open("rb") as file:
        return read_po(file)


def compiled(catalogue: Catalog) -> bytes:
    content = io.BytesIO()
    write_mo(content, catalogue)
    return content.getvalue()


def update(path: Path) -> None:
    catalogue = read(path)
    catalogue.update(source_messages(), no_fuzzy_matching=True, update_creation_date=False)
    with path.open("wb") as file:
        write_po(file, catalogue, width=120, ignore_obsolete=True, no_location=True)
    path.with_suffix(".mo").write_bytes(compiled(read(path)))
    lacking = sum(not message.string or not all(message.string) for message in catalogue if message.id)
    print(f"{path.name}: {len(catalogue)} messages, {lacking} to translate")


if __name__ == "__main__":
    for path in sorted(FOLDER.glob("*.po")):
        update(path)
