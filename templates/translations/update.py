"""Bring each catalogue in step with the source, and compile it: `python templates/translations/update.py`."""

import io
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

FOLDER = Path(__file__).resolve().parent
ROOT = FOLDER.parent.parent
# Which arguments of which calls are messages. `_`, `gettext` and `ngettext` are the templates'.
KEYWORDS = {
    "say": None,
    "count": (1, 2),
    "translatable": None,
    "finding": (2,),
    "_": None,
    "gettext": None,
    "ngettext": (1, 2),
}
SOURCES = {"evalspec": ("**.py", "python"), "templates": ("**.html", "jinja2.ext:babel_extract")}


def source_messages() -> Catalog:
    messages = Catalog()
    options = {"**.html": {"trimmed": "true", "newstyle_gettext": "true", "silent": "false"}}
    for folder, method in SOURCES.items():
        for file, _, message, _, _ in extract_from_dir(ROOT / folder, [method], options, KEYWORDS):
            messages.add(message, locations=[(f"{folder}/{file}", None)])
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
        write_po(file, catalogue, width=120, ignore_obsolete=True, include_lineno=False)
    path.with_suffix(".mo").write_bytes(compiled(read(path)))
    lacking = sum(not message.string or not all(message.string) for message in catalogue if message.id)
    print(f"{path.name}: {len(catalogue)} messages, {lacking} to translate")


if __name__ == "__main__":
    for path in sorted(FOLDER.glob("*.po")):
        update(path)
