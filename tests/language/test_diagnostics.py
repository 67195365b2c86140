import pytest

from evalspec.diagnostics import Diagnostic, Place, width


def shown(*arguments):
    return str(Diagnostic(*arguments)).split("\n")


def test_a_data_error_has_a_line_but_no_source():
    assert shown("not a number", Place("d.csv", 30005), 'write: missing "?"') == [
        "error: not a number",
        "  --> d.csv:30005",
        '   = help: write: missing "?"',
    ]


def test_an_error_may_have_a_file_or_no_place_at_all():
    assert shown("empty", Place("d.csv")) == ["error: empty", "  --> d.csv"]
    assert shown("stopped") == ["error: stopped"]


def test_a_source_line_without_a_column_has_no_caret():
    assert shown("ragged", Place("d.csv", 1234, source="a,b,c"))[2:] == ["     |", "1234 | a,b,c"]


@pytest.mark.parametrize("character", ["\x1b", "\r", "\n", "\x07", "\x9b", "\u202e", "\u2066", "\u2028", "\udc80"])
def test_users_text_cannot_act_on_a_terminal(character):
    text = f"a{character}b"
    lines = shown(text, Place(text, 1, 3, 1, text), text)
    assert len(lines) == 5
    assert all(line.isprintable() for line in lines)
    assert lines[3][lines[4].index("^")] == "b"


@pytest.mark.parametrize(("before", "cells"), [("พันธุ์ ", 4), ("年齢 ", 5), ("\t", 4), ("cafe\u0301 ", 5)])
def test_carets_line_up(before, cells):
    *_, carets = shown("wrong", Place("a.eval", 1, len(before) + 1, 2, before + "年齢"))
    assert carets == "   | " + " " * cells + "^^^^"


@pytest.mark.parametrize("before", [0, 100, 500_000])
def test_long_lines_and_messages_are_cut(before):
    source = "x" * before + "HERE" + "y" * 500_000
    lines = shown(source, Place("a.eval", 1, before + 1, 4, source), source)
    assert max(map(width, lines)) < 2100
    assert width(lines[3]) < 140
    assert lines[3].index("HERE") == lines[4].index("^^^^")
