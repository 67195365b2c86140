"""Follows the quotes in delimited text. Arrow lets one that never closes swallow the rows after it."""

import re
from functools import cache

from evalspec.data.formats.source import Unreadable
from evalspec.data.formats.text import line_end

_QUOTED = rb'"(?:[^"]++|"")*+"'


def loose_quote(text: bytes, separator: str, start: int = 0, stop: int | None = None, width: int = 0) -> int | None:
    r"""Where a value opens with a quote that is not properly closed, if one does. `start` is outside any quotes.

    A quote inside a value is an ordinary character. A value that spans lines must end at its closing quote;
    otherwise that quote more likely opens some later value. Nor may its lines be rows of the table's `width`.

    >>> [loose_quote(text, ",") for text in (b'a,5" pipe\n', b'a,"b\nc"\n', b'a,"b\nc,d\n', b'a,"b\nc,"d"\n')]
    [None, None, 2, 2]
    >>> loose_quote(b'1,a,"\n2,b,"\n', ",", width=3)
    4
    """
    stop = len(text) if stop is None else stop
    beyond_doubt, whole_value = _patterns(separator, width)
    while (sound := beyond_doubt.match(text, start, stop)) and (quote := sound.end()) < stop:
        value = whole_value.match(text, quote, stop)
        if not value or _holds_rows(value[0][1:-1], separator.encode(), width):
            return quote
        start = value.end()
    return None


def unclosed(line: int) -> Unreadable:
    message = "a quote opens a value here and is not closed on its row, so it would swallow the rows below"
    hint = 'close it, or put the whole value in quotes and write each quote inside it twice, as in "5"" pipe"'
    return Unreadable(message, hint, line)


def closes(text: bytes, quote: int) -> int | None:
    """The position after the quote that closes this one."""
    found = re.compile(_QUOTED).match(text, quote)
    return found.end() if found else None


def record_end(text: bytes, size: int, separator: str) -> int:
    """The first line end from `size` on that is outside quotes. The text starts with a record."""
    start, end = 0, line_end(text, size)
    while (quote := loose_quote(text, separator, start, end)) is not None:
        closed = closes(text, quote)
        if closed is None:
            return len(text) if len(text) - quote < 4 * size else end  # ask for more text, within reason
        if closed <= end:
            break  # the piece will report it
        start, end = closed, line_end(text, closed)
    return end


def without_padding(text: bytes, separator: str) -> bytes:
    """Drop the spaces before opening quotes, which would make the quotes part of the value.

    >>> without_padding(b'a,  "b, c", d', ",")
    b'a,"b, c", d'
    """
    return re.sub(rb"(?<![^%b\r\n]) *+(%b)" % (re.escape(separator.encode()), _QUOTED), rb"\1", text)


def _holds_rows(value: bytes, separator: bytes, width: int) -> bool:
    """Whether a value is better explained by two stray quotes in one column, such as ditto marks."""
    first, *between, last = (line.count(separator) for line in re.split(rb"\r\n?|\n", value))
    fits = first + last == width - 1 and all(count == width - 1 for count in between)
    return fits and (width > 2 or len(between) > 1 or value[:1] in b"\r\n" + separator)


@cache
def _patterns(separator: str, width: int) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    """Text whose quotes are beyond doubt; and a quoted value that ends at its closing quote.

    Such a value is in doubt if it spans lines, holds no quote, and has separators enough for a row, none of them
    followed by a space as in prose.
    """
    mark = re.escape(separator.encode())
    ends = mark + rb"\r\n"
    whole_value = rb"%b(?= *+(?:[%b]|\Z))" % (_QUOTED, ends)
    no_rows = rb'(?!"(?:[^"%b]*+%b(?! )){%d,}+[^"%b]*+"(?!"))' % (mark, mark, width - 1, mark) if width > 1 else b""
    quoted = rb'(?<![^%b])(?:"(?:[^"\r\n]++|"")*+"|%b%b)' % (ends, no_rows, whole_value)
    return re.compile(rb'(?:[^"]*+(?:%b|(?<=[^%b])"))*+[^"]*+' % (quoted, ends)), re.compile(whole_value)
