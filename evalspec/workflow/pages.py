"""Whether a report shows what its own record says: the record is drawn again, and the two are compared."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from html.parser import HTMLParser

from msgspec import Struct

from evalspec.report.stored import Stored, reading_pdf

_CONTEXT = 6  # words shown before a change
_PAINTING = {b"f", b"f*", b"F", b"B", b"B*", b"b", b"b*", b"S", b"s", b"Do", b"sh", b"INLINE IMAGE"}


def page_differences(stored: Stored, path: str) -> list[str]:
    if stored.kind == "html":
        from evalspec.report.html import render_html

        lines = _html_differences(stored.content.decode("utf-8-sig", errors="replace"), render_html(stored.results))
    elif stored.kind == "pdf":
        from evalspec.report.pdf import render_pdf

        lines = _pdf_differences(stored.content, render_pdf(stored.results).content, path)
    else:
        return []
    return [f"{path}: {line}" for line in lines]


def _html_differences(found: str, drawn: str) -> Iterator[str]:
    """Any change but to line ends counts: a style can hide a number or show another."""
    found_lines, drawn_lines = found.rstrip().splitlines(), drawn.rstrip().splitlines()
    if found_lines == drawn_lines:
        return
    changes = list(_word_differences(_Words.of(found), _Words.of(drawn)))
    yield from changes
    if not changes:
        pairs = enumerate(zip([*found_lines, None], [*drawn_lines, None], strict=False), start=1)
        line = next(number for number, (one, other) in pairs if one != other)
        yield f"its markup, styles or charts differ from those that its record gives, first on line {line}"


class _Words(HTMLParser):
    """The words that a page shows."""

    def __init__(self) -> None:
        super().__init__()
        self.words: list[str] = []
        self.hidden = False

    @classmethod
    def of(cls, page: str) -> list[str]:
        parser = cls()
        parser.feed(page.replace("<![", "&lt;!["))  # older parsers raise on a malformed marked section
        parser.close()
        return parser.words

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.hidden = tag in ("style", "template")

    def handle_endtag(self, tag: str) -> None:
        self.hidden = False

    def handle_data(self, data: str) -> None:
        if not self.hidden:
            self.words += data.split()


class _Pdf(Struct):
    words: list[str]
    shapes: Counter[int]  # by page
    comments: Counter[int]
    attachments: dict[str, list[bytes]]


def _pdf_differences(content: bytes, drawn_content: bytes, path: str) -> Iterator[str]:
    """Bytes vary with the machine's libraries and a signature adds some, so compare what is on the pages."""
    if content == drawn_content:
        return
    found, drawn = _read_pdf(content, path), _read_pdf(drawn_content, path)
    if "".join(found.words) != "".join(drawn.words):
        yield from _word_differences(found.words, drawn.words)
    for page in sorted(found.shapes | drawn.shapes):
        if found.shapes[page] != drawn.shapes[page]:
            yield f"page {page} has {found.shapes[page]} shapes and pictures; its record gives {drawn.shapes[page]}"
    for page in found.comments:
        yield f"page {page} has a comment, stamp or form field laid over it"
    for name in found.attachments | drawn.attachments:
        if found.attachments.get(name) != drawn.attachments.get(name):
            yield f"the attachment {name} is not what its record gives"


def _read_pdf(content: bytes, path: str) -> _Pdf:
    with reading_pdf(content, path) as reader:
        pdf = _Pdf([], Counter(), Counter(), {name: list(files) for name, files in reader.attachments.items()})
        for number, page in enumerate(reader.pages, start=1):

            def count(operator: bytes, *_: object, number: int = number) -> None:
                pdf.shapes[number] += operator in _PAINTING

            pdf.words += page.extract_text(visitor_operand_before=count).split()
            for reference in page.annotations or []:
                annotation = reference.get_object()
                is_signature = "/Sig" in (annotation.get("/FT"), annotation.get("/Parent", {}).get("/FT"))
                if annotation.get("/Subtype") != "/Link" and not is_signature:
                    pdf.comments[number] += 1
    return pdf


def _word_differences(found: list[str], drawn: list[str]) -> Iterator[str]:
    for change, start, end, drawn_start, drawn_end in SequenceMatcher(None, found, drawn).get_opcodes():
        if change != "equal":
            context = f"after {_quoted(found[max(0, start - _CONTEXT) : start])} " if start else ""
            shown, expected = _quoted(found[start:end]), _quoted(drawn[drawn_start:drawn_end])
            yield f"{context}it shows {shown}; its record gives {expected}"


def _quoted(words: list[str]) -> str:
    text = " ".join(words)
    return f'"{text[:200]}{"..." * (len(text) > 200)}"' if text else "nothing"
