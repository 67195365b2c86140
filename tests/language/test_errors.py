"""Whole error messages, against the snapshots in errors/. UPDATE_SNAPSHOTS=1 rewrites them.

A case is `=== name`, a spec, `---`, and what it prints. `@task` and `@binary` stand for the usual first lines,
and `--- NAME` starts another file.
"""

import os
import re
from pathlib import Path

import pytest

from evalspec.diagnostics import SpecError
from tests.language.specs import BINARY, TASK, load_files

SNAPSHOTS = sorted(Path(__file__).with_name("errors").glob("*.txt"))


def printed(case):
    parts = re.split(r"^--- (.+)\n", case.replace("@binary\n", BINARY).replace("@task\n", TASK), flags=re.M)
    with pytest.raises(SpecError) as caught:
        load_files({"spec.eval": parts[0], **dict(zip(parts[1::2], parts[2::2], strict=True))})
    return str(caught.value)


@pytest.mark.parametrize("snapshot", SNAPSHOTS, ids=lambda path: path.stem)
def test_messages(snapshot):
    expected = snapshot.read_text(encoding="utf-8")
    cases = re.findall(r"^(=== [^\n]*\n)(.*?)^---\n", expected, flags=re.M | re.S)
    actual = "\n".join(f"{name}{spec}---\n{printed(spec)}\n" for name, spec in cases)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(expected := actual, encoding="utf-8")
    assert cases
    assert actual == expected
