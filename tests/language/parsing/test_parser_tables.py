"""The parser's tables are cached, and it works without the cache."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from evalspec.language.parsing import parser
from tests.language.specs import BINARY, load, messages


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parents[3] / "grammar/evalspec.lark", tmp_path)
    monkeypatch.setattr(parser, "import_module", lambda _: SimpleNamespace(__path__=[tmp_path]))
    monkeypatch.setattr(parser, "lark_parser", parser.lark_parser.__wrapped__)
    return tmp_path


def test_built_cached_and_damaged_tables_give_the_same_spec(folder):
    built = load(BINARY)
    (tables,) = (folder / "__pycache__").iterdir()
    assert load(BINARY) == built
    tables.write_bytes(tables.read_bytes()[:1000])
    assert load(BINARY) == built


def test_a_changed_grammar_is_not_served_from_the_cache(folder):
    load(BINARY)
    grammar = folder / "evalspec.lark"
    grammar.write_text(grammar.read_text(encoding="utf-8").replace("%ignore /#", "%ignore /!"), encoding="utf-8")
    assert messages(BINARY + "# why") == ['unexpected "#"']


def test_nothing_needs_to_be_writable(folder, capsys):
    (folder / "__pycache__").write_text("a file is in the folder's way")
    assert load(BINARY).models
    assert capsys.readouterr() == ("", "")
