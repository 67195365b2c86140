"""How names, strings and tokens are written in a spec."""

from collections.abc import Iterable, Iterator

from evalspec.language.syntax import NAMES, VALUES, Token, is_name_character

_READ_AS_KEYWORDS = ("all", "not", "each", "try")


def quoted(text: str) -> str:
    """A string or label as it is written in a spec.

    >>> print(quoted("yes"), quoted('5" nail'))
    "yes" \"""5" nail\"""
    """
    return f'"""{text}"""' if '"' in text or "\n" in text else f'"{text}"'


def written_name(name: str) -> str:
    """A column's or a model's name as it is written in a spec.

    >>> print(written_name("อายุ"), written_name("tear-prod-rate"), written_name("all"))
    อายุ `tear-prod-rate` `all`
    """
    if name and all(map(is_name_character, name)) and name not in _READ_AS_KEYWORDS and name[0] not in "0123456789":
        return name
    return quoted(name) if "`" in name or "\n" in name else f"`{name}`"


def spaced(tokens: Iterable[Token], *, in_expression: bool = True) -> Iterator[tuple[str, Token]]:
    """Each token with the space, or none, that goes before it. Outside expressions every + and - is a sign."""
    last: Token | None = None
    after_sign = False
    for token in tokens:
        joined = (
            last is None
            or after_sign
            or last.type in ("LPAR", "DOT")
            or token.type in ("RPAR", "COMMA", "DOT")
            or (token.type == "LPAR" and last.type in NAMES)
        )
        yield ("" if joined else " "), token
        after_operand = in_expression and last is not None and last.type in (*VALUES, "RPAR")
        after_sign = token.type in ("PLUS", "MINUS") and not after_operand
        last = token


def one_line(tokens: Iterable[Token]) -> str:
    return "".join(space + token.text for space, token in spaced(tokens))
