"""Follows the quotes in delimited text. Arrow lets one that never closes swallow the rows after it."""

import re
from functools import cache

from evalspec.data.formats.text import line_end

_QUOTED = rb'"(?:[^"]++|"")*+"'


def loose_quote(text: bytes, separator: str, start: int = 0, stop: int | None = None) -> int | None:
    r"""Where a value opens with a quote that is not properly closed, if one does. `start` is outside any quotes.

    A quote inside a value is an ordinary character. A value that spans lines must end at its closing quote;
    otherwise that quote more likely opens some later value.

    >>> [loose_quote(text, ",") for text in (b'a,5" pipe\n', b'a,"b\nc"\n', b'a,"b\nc,d\n', b'a,"b\nc,"d"\n')]
    [None, None, 2, 2]
    """
    stop = len(text) if stop is None else stop
    sound = _sound(separator).match(text, start, stop)
    return sound.end() if sound and sound.end() < stop else None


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


@cache
def _sound(separator: str) -> re.Pattern[bytes]:
    ends = re.escape(separator.encode()) + rb"\r\n"
    on_one_line = rb'"(?:[^"\r\n]++|"")*+"'
    value = rb"(?<![^%b])(?:%b(?= *+(?:[%b]|\Z))|%b)" % (ends, _QUOTED, ends, on_one_line)
    return re.compile(rb'(?:[^"]*+(?:%b|(?<=[^%b])"))*+[^"]*+' % (value, ends))
