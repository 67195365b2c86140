"""Marks English text that the report translates."""


def translatable(text: str) -> str:
    """Return `text` unchanged; the call puts it in the message catalogue."""
    return text
