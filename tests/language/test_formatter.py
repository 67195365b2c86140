import pytest

from evalspec.diagnostics import SpecError
from evalspec.language import formatter
from evalspec.language.formatter import format_source

MESSY = """

# why we test


data   "d.csv"{missing -1,"NA";where(a-1)*-b>=cut( x,- 1 )and not(c in("x"))} # the export
task regression;target y ;
model m {# first

prediction p
    # inside

}
model t=id3{
}
metrics   mae, # robust
# usual
 rmse,
   r2
suggest threshold maximize-(m . fn)
title \"\"\"two  
 lines\"\"\"
# the end   """  # noqa: W291

TIDY = """# why we test

data "d.csv" {
  missing -1, "NA"
  where (a - 1) * -b >= cut(x, -1) and not (c in ("x"))
} # the export
task regression
target y
model m { # first
  prediction p
  # inside
}
model t = id3 {}
metrics mae, # robust
  # usual
  rmse, r2
suggest threshold maximize -(m.fn)
title \"\"\"two  
 lines\"\"\"
# the end
"""  # noqa: W291


def test_layout():
    assert format_source(MESSY, "a.eval") == TIDY
    assert format_source(TIDY, "a.eval") == TIDY
    assert format_source("\ufeff" + TIDY.replace("\n", "\r\n"), "a.eval") == TIDY


@pytest.mark.parametrize(("text", "expected"), [("", ""), ("\n;\n", ""), ("\n\n#a\n\n\n#b\n\n", "#a\n\n#b\n")])
def test_files_without_statements(text, expected):
    assert format_source(text, "a.eval") == expected


@pytest.mark.parametrize(
    "text",
    [
        f"model t = id3 {{ features {', '.join(f'column_{i}' for i in range(40))} }}",
        f'data "d.csv" {{ where ({" or ".join(f"column_{i} > 0" for i in range(40))}) }}',
    ],
)
def test_long_lines_break_where_they_can_continue(text):
    lines = format_source(text, "a.eval").splitlines()
    assert 85 < max(map(len, lines)) <= 100
    assert all(line.startswith("    ") for line in lines[2:-1])


def test_a_syntax_error_is_refused():
    with pytest.raises(SpecError, match=r"a\.eval:1:9"):
        format_source("model m {", "a.eval")


@pytest.mark.parametrize("spoilt", ['title "b" # why\n', 'title "a"\n', 'title\n"a" # why\n'])
def test_a_result_that_reads_differently_is_refused(monkeypatch, spoilt):
    monkeypatch.setattr(formatter._Writer, "file", lambda *_: spoilt)
    with pytest.raises(SpecError, match="would change"):
        format_source('title  "a" # why', "a.eval")


def test_a_comma_before_a_semicolon_does_not_join_two_statements():
    with pytest.raises(SpecError, match='missing after ","'):
        format_source("classes a,; seed 1", "a.eval")
