import pytest

import evalspec


@pytest.fixture
def evaluate(tmp_path):
    """Runs a spec on `d.csv`, given as columns or as lines, where (line, times) repeats one."""

    def run(spec, rows, **options):
        if isinstance(rows, dict):
            rows = [",".join(rows), *(",".join(map(str, row)) for row in zip(*rows.values(), strict=True))]
        lines = [line for row in rows for line in ([row] if isinstance(row, str) else [row[0]] * row[1])]
        (tmp_path / "d.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return evalspec.run_text('data "d.csv"\n' + spec, folder=tmp_path, **options).results

    return run
