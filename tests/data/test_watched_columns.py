"""A column that `stability` watches, beside rows that are dropped."""

import subprocess
import sys

SPEC = """data "rows.csv" { drop incomplete }
task regression
target y
model m { prediction p }
metrics mae
stability by period { columns region }
"""


def test_a_watched_column_of_many_labels_is_refused_by_name_when_rows_are_dropped(tmp_path):
    rows = [f"{i},{i + 1 if i else ''},{'ab'[i % 2]},r{i}" for i in range(100)]
    (tmp_path / "rows.csv").write_text("\n".join(["y,p,period,region", *rows]))
    (tmp_path / "a.eval").write_text(SPEC)
    ran = subprocess.run(
        [sys.executable, "-m", "evalspec", "run", "a.eval"], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.returncode == 2
    assert "would cut 99 rows into 99 groups" in ran.stderr
