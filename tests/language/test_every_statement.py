"""The steps of adding a statement. Each test fails, and says what to do, until its step is taken."""

import json
import re
from pathlib import Path

import pytest
from msgspec.structs import asdict

from evalspec.language import spec as records
from evalspec.language.changes import facts
from evalspec.language.diff import diff_specs
from evalspec.language.reading.words import Block
from evalspec.language.vocabulary import FORMS, LEARNERS
from tests.language.specs import BINARY, TASK, load

ROOT = Path(__file__).parents[2]
KEYWORDS = {keyword for forms in FORMS.values() for keyword in forms}
EVERY_BLOCK = "\n".join(
    [
        TASK.replace('"d.csv"', '"d.csv" { join "j.csv" on id {} }'),
        'use "empty.eval"',
        'model m { prediction p; from "m.csv" on id {} }',
        *(f"model the_{kind} = {kind}" for kind in LEARNERS),
        "fairness by g; stability by t; explain errors of m; report {}",
    ]
)


def test_each_form_is_read(monkeypatch, tmp_path):
    """A statement that nothing reads would be accepted and ignored."""
    asked = set()

    def noting(ask):
        def noted(block, keywords, read):
            asked.update((block.section, word) for word in ([keywords] if isinstance(keywords, str) else keywords))
            return ask(block, keywords, read)

        return noted

    monkeypatch.setattr(Block, "one", noting(Block.one))
    monkeypatch.setattr(Block, "every", noting(Block.every))
    monkeypatch.chdir(tmp_path)
    Path("empty.eval").touch()
    load(EVERY_BLOCK)
    forms = {(section, keyword) for section in FORMS for keyword in FORMS[section]}
    assert not forms - asked, (
        "give it a field in language/spec.py, and fill that with block.one(KEYWORD, reader) or block.every: in "
        "language/checking/checker.py, or for an option in its block's reader in language/reading/. "
        "A new kind of block goes in EVERY_BLOCK above"
    )
    assert not asked - forms, "give it a form in language/vocabulary.py"


def test_each_field_is_used():
    paths = (path for package in ("data", "evaluation") for path in (ROOT / "evalspec" / package).rglob("*.py"))
    used = set(re.findall(r"\.(\w+)", "".join(path.read_text(encoding="utf-8") for path in paths)))
    parts = (records.Spec, records.Data, records.Reading, records.ColumnModel, records.Learner, records.ReportOptions)
    unused = {field for part in parts for field in part.__struct_fields__} - used
    assert not unused, "act on it in evalspec/data or evalspec/evaluation"


def test_each_statement_is_in_the_reference():
    code = re.findall(r"```.*?```|`[^`\n]+`", (ROOT / "docs/language.md").read_text(encoding="utf-8"), re.S)
    assert not KEYWORDS - set(re.findall(r"\w+", " ".join(code))), "describe it in docs/language.md"


def test_each_statement_is_highlighted():
    rules = json.loads((ROOT / "grammar/evalspec.tmLanguage.json").read_text(encoding="utf-8"))["repository"]
    listed = set(re.search(r"\(([a-z_0-9|]+)\)", rules["statement"]["match"])[1].split("|"))
    assert listed == KEYWORDS, 'list it under "statement" in grammar/evalspec.tmLanguage.json'


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (None, 0, "added: 0"),
        (False, True, "added: on"),
        ((), (records.Column("a", None), records.Label("b", None)), 'added: a, "b"'),
        ({"a": 1.0}, {"a": 2.0}, "changed: a, 1 -> a, 2"),
        (records.Reading(sheet="a"), None, "removed: sheet a"),
    ],
)
def test_diff_flags_a_field_that_it_was_never_told_of(old, new, shown, monkeypatch):
    class Extended(records.Spec, frozen=True, kw_only=True):
        novel: object

    monkeypatch.setitem(facts._JUDGED, Extended, facts._JUDGED[records.Spec])
    [change] = diff_specs(*(Extended(**asdict(load(BINARY)), novel=value) for value in (old, new)))
    assert (change.text, change.easier) == (f"novel {shown} (may be easier to pass)", True)
