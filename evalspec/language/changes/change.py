"""One difference between two specs."""

from typing import Literal

from msgspec import Struct

Effect = Literal["none", "harder", "unsure", "easier"]  # on passing


class Change(Struct, frozen=True):
    text: str
    easier: bool  # also when it only may be


def change(text: str, effect: Effect) -> Change:
    return Change(f"{text} (may be easier to pass)" if effect == "unsure" else text, effect in ("unsure", "easier"))
