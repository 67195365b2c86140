import pytest

from evalspec.data.load import open_table
from evalspec.evaluation.learning.learn import learn
from evalspec.language.load import spec_from_text

BINARY = "task binary; target y; positive 1"


@pytest.fixture
def opened(tmp_path):
    """Calls `use(spec, table)` for a spec over d.csv. A line of data is text or a tuple of values."""

    def opened(use, statements, lines, task=BINARY, **files):
        for name, content in {"d": lines, **files}.items():
            text = "".join((line if isinstance(line, str) else ",".join(map(str, line))) + "\n" for line in content)
            (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
        spec = spec_from_text(f'data "d.csv"; {task}; {statements}', folder=tmp_path)
        with open_table(spec) as table:
            return use(spec, table)

    return opened


@pytest.fixture
def learned(opened):
    return lambda *arguments, **options: opened(learn, *arguments, **options)
