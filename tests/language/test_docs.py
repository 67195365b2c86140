"""Every spec in the docs is sound.

An `eval` block is a whole spec, and is checked; an `eval-part` block is only parsed. A block whose first line is
`# NAME.eval` is that file for the `use` statements of its page, and need not be whole.
"""

import re
import textwrap
from pathlib import Path

import pytest

from evalspec.language.load import load_spec
from evalspec.language.parsing.parser import parse
from evalspec.language.vocabulary import LEARNERS, METRIC_FUNCTIONS, ROW_FUNCTIONS, SCOPES

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^ *```(eval|eval-part)\n(.*?)^ *```", re.M | re.S)
PAGES = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCKS = {
    f"{page.name}:{text.count(chr(10), 0, match.start()) + 1}": (page, match[1], textwrap.dedent(match[2]))
    for page, text in PAGES.items()
    for match in BLOCK.finditer(text)
}


@pytest.mark.parametrize("where", BLOCKS)
def test_block(where):
    page, kind, text = BLOCKS[where]
    assert [str(error) for error in parse(text, where)[1]] == []
    is_policy = re.match(r"# \S+\.eval\n", text) and not re.search(r"^task ", text, re.M)
    if kind == "eval" and not is_policy:
        files = {
            Path(other.partition("\n")[0].removeprefix("# ")).name: other
            for p, _, other in BLOCKS.values()
            if p == page
        }
        assert load_spec(Path(where), read=lambda path: {**files, where: text}[path.name].encode()).models


def test_the_reference_names_every_learner_and_function():
    code = " ".join(re.findall(r"```.*?```|`[^`\n]+`", PAGES[ROOT / "docs/language.md"], re.S))
    assert {*LEARNERS, *ROW_FUNCTIONS, *METRIC_FUNCTIONS, *SCOPES} - set(re.findall(r"\w+", code)) == set()
