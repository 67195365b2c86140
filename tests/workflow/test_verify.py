import gc
import json
import re
from pathlib import Path

import pytest
from pypdf import PdfWriter
from pypdf.annotations import FreeText
from pypdf.generic import ContentStream, NameObject

import evalspec
from evalspec.report.pdf import render
from evalspec.version import VERSION


@pytest.fixture
def record(command, classifier):
    """Runs the classifier, and returns a function that edits the record."""
    classifier("param floor = 0.9", "require recall >= $floor", "slice by region")
    assert command("run s.eval --out out --format html --set floor=0.5").status == 0

    def edit(change):
        results = json.loads(Path("out/results.json").read_bytes())
        change(results)
        Path("out/results.json").write_text(json.dumps(results))

    return edit


def replace(name, old, new):
    content = Path(name).read_bytes()
    assert old in content
    Path(name).write_bytes(content.replace(old, new, 1))


@pytest.mark.parametrize("name", ["results.json", "report.html"])
def test_an_untouched_output_is_verified_with_its_own_parameters(name, record, command, snapshot):
    before = snapshot(".")
    done = command(f"verify s.eval out/{name}")
    assert done.status == 0
    assert "floor overridden to 0.5" in done.out
    assert snapshot(".") == before


@pytest.mark.parametrize("name", ["results.json", "report.html"])
def test_changed_data_names_the_file_and_the_numbers(name, record, command):
    replace("d.csv", b"1,0,south", b"1,1,south")
    done = command(f"verify s.eval out/{name}")
    assert done.status == 1
    assert "models.m.metrics.recall.value: 0.7 recorded, 0.8 now" in done.out
    assert "models.m.slices[region = south].metrics.recall.value" in done.out
    assert done.out.endswith("changed: d.csv\n")


def test_a_changed_spec_is_named(record):
    replace("s.eval", b"0.9", b"0.8")
    assert evalspec.verify("s.eval", "out/results.json")[0].startswith("s.eval: the content differs")


@pytest.mark.parametrize(("nudge", "status"), [(1e-11, 0), (1e-8, 1)])
def test_numbers_agree_to_a_billionth(nudge, status, record, command):
    record(lambda results: results["models"]["m"]["metrics"]["recall"].update(value=0.7 + nudge))
    assert command("verify s.eval out/results.json").status == status


def test_versions_are_no_difference(record, command):
    record(lambda results: results["provenance"].update(evalspec="0.0.1", libraries={"numpy": "1.0"}))
    assert command("verify s.eval out/results.json").status == 0


@pytest.mark.parametrize("version", [VERSION, "0.0.1"])
@pytest.mark.parametrize(
    "change",
    [
        lambda results: results.update(verdict="fail"),
        lambda results: results.update(approved_by="The board"),
        lambda results: results["models"]["m"]["slices"][0]["metrics"]["recall"].update(note="audited"),
        lambda results: results["provenance"]["libraries"].update(approved_by="The board"),
        lambda results: results["models"].clear(),
        lambda results: results["models"]["m"]["slices"].pop(),
        lambda results: results["models"]["m"]["confusion"]["1"].pop("0"),
        lambda results: results["models"]["m"]["metrics"]["recall"].update(value=None, reason="withheld"),
        lambda results: results["requirements"][0].update(status="fail"),
        lambda results: results["requirements"][0].update(because="The board said so."),
        lambda results: results["about"].update(reason="none"),
        lambda results: results["requirements"].clear(),
        lambda results: results["provenance"].pop("overridden"),
        lambda results: results["provenance"]["specs"][0].update(text="require recall >= 1"),
        lambda results: results["models"]["m"]["confusion"]["1"].update({"1": 8}),
    ],
)
def test_an_edited_record_is_caught(change, version, record, command):
    record(change)
    record(lambda results: results["provenance"].update(evalspec=version))
    assert command("verify s.eval out/results.json").status == 1


def test_a_record_of_an_unknown_format_is_refused(record, command):
    record(lambda results: results.update(format=2))
    done = command("verify s.eval out/results.json")
    assert done.status == 2
    assert "format 2" in done.err


def test_an_edited_number_in_the_page_is_named(record, command):
    replace("out/report.html", b">0.700<", b">0.900<")
    done = command("verify s.eval out/report.html")
    assert done.status == 1
    assert 'it shows "0.900"; its record gives "0.700"' in done.out


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"</style>", b"td { opacity: 0 }</style>"), (b"<table", b"<table hidden"), (b"</html>", b"</html>\n<![x")],
)
def test_edited_markup_is_caught(old, new, record, command):
    replace("out/report.html", old, new)
    assert command("verify s.eval out/report.html").status == 1


def test_windows_line_ends_are_no_edit(record, command):
    for path in map(Path, ["s.eval", "out/report.html"]):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert command("verify s.eval out/report.html").status == 0


def test_line_ends_that_git_changed_in_the_data_are_named(record):
    Path("d.csv").write_bytes(Path("d.csv").read_bytes().replace(b"\n", b"\r\n"))
    [difference] = evalspec.verify("s.eval", "out")
    assert ".gitattributes" in difference
    replace("d.csv", b"south", b"north")
    assert ".gitattributes" not in "".join(evalspec.verify("s.eval", "out"))


@pytest.mark.parametrize("content", [b"", b"[]", b"<html></html>", b"%PDF-1.7 cut short", b"\xff\xfe\x00"])
def test_what_is_no_record_is_refused(content, command, classifier):
    classifier()
    Path("thing").write_bytes(content)
    done = command("verify s.eval thing")
    assert done.status == 2
    assert "thing" in done.err


@pytest.mark.filterwarnings("ignore:unclosed file.*icc:ResourceWarning")  # WeasyPrint leaves its colour profile open
def test_a_pdf_is_verified_by_what_its_pages_show(command, classifier, monkeypatch):
    classifier()
    command("run s.eval --out out --format pdf")
    assert command("verify s.eval out/report.pdf").status == 0

    with monkeypatch.context() as patch:  # other pages around the same record
        real = render.render_page
        patch.setattr(render, "render_page", lambda *arguments: real(*arguments).replace(">0.700<", ">0.900<", 1))
        evalspec.read("out/report.pdf").write("edited", "pdf")
    drawn = render.Pdf(Path("out/report.pdf").read_bytes(), [])
    monkeypatch.setattr(render, "render_pdf", lambda *_: drawn)  # it is the same each time, and slow
    done = command("verify s.eval edited/report.pdf")
    assert done.status == 1
    # pypdf 6.0 reads no space between a value and its interval
    assert 'it shows "0.900"; its record gives "0.700"' in done.out.replace("[0.397,", "")

    copy = PdfWriter(clone_from="out/report.pdf")
    copy.write("saved.pdf")
    assert command("verify s.eval saved.pdf").status == 0

    page = copy.pages[0]
    covered = ContentStream(None, copy)
    covered.set_data(page.get_contents().get_data() + b"\n1 g 0 0 500 500 re f")
    page[NameObject("/Contents")] = copy._add_object(covered)
    copy.add_annotation(1, FreeText(text="0.900", rect=(50, 550, 200, 650)))
    copy.write("covered.pdf")
    out = command("verify s.eval covered.pdf").out
    assert "page 1 has" in out
    assert "page 2 has a comment" in out

    def edited(change):
        copy = PdfWriter(clone_from="out/report.pdf")
        change(copy.pages[0])
        copy.write("out/edited.pdf")
        return evalspec.verify("s.eval", "out/edited.pdf")

    def rewritten(change):
        def rewrite(page):
            content = page.get_contents()
            content.set_data(change(content.get_data()))
            page.replace_contents(content)

        return rewrite

    for change in [lambda page: setattr(page.cropbox, "top", 500), lambda page: page.rotate(180)]:
        assert edited(change) == ["out/edited.pdf: page 1 is cropped, turned or resized"]
    for change in [lambda data: b"3 Tr\n" + data, lambda data: re.sub(rb"[\d. ]+ rg", b" 1 1 1 rg", data)]:
        assert edited(rewritten(change)) == [
            "out/edited.pdf: page 1 has text or shapes that are moved, recoloured or hidden"
        ]
    gc.collect()  # while that warning is still expected


@pytest.mark.parametrize("most", ["300%", "0.07", "1e-7"])
def test_a_folder_stands_for_its_record_whatever_was_set(most, write, command):
    write("d.csv", "y,p", "1,2", "2,2")
    write(
        "s.eval",
        'data "d.csv"; task regression; target y; model m { prediction p }',
        "param most = 10%",
        "require mape < $most",
    )
    command(f"run s.eval --format json --set most={most}")
    assert command("verify s.eval reports/s").status == 0
    assert "No metric moved" in command("diff reports/s reports/s/results.json").out
    assert "no results.json" in command("verify s.eval reports").err


@pytest.mark.parametrize("name", ["report.html", "summary.md", "junit.xml"])
def test_every_output_in_a_folder_is_checked(name, command, classifier):
    classifier("require recall >= 0.8")
    command("run s.eval --out out --format html,md,junit")
    assert "and so do the pages" in command("verify s.eval out").out
    replace(f"out/{name}", *((b">0.700<", b">0.900<") if name == "report.html" else (b"0.7", b"0.9")))
    done = command("verify s.eval out")
    assert done.status == 1
    assert done.out.endswith(f"changed: out/{name}\n")
    assert command("verify s.eval out --record-only").status == 0


@pytest.mark.parametrize("option", ["", "--record-only"])
def test_a_report_of_another_run_or_of_none_does_not_pass_in_a_folder(option, record, command):
    command("run s.eval --out other --format html")
    for content in [Path("other/report.html").read_bytes(), b"<h1>PASS</h1>"]:
        Path("out/report.html").write_bytes(content)
        done = command(f"verify s.eval out {option}")
        assert done.status == 1
        assert "out/report.html: " in done.out


def test_a_repeated_key_is_caught(record):
    replace("out/results.json", b'"value": 0.7,', b'"value": 0.99, "value": 0.7,')
    [difference] = evalspec.verify("s.eval", "out/results.json")
    assert difference.endswith(".value: the key is given 2 times")


@pytest.mark.parametrize(
    ("metric", "change", "status"),
    [
        ("mse", lambda value: value / 100, 1),
        ("mse", lambda value: value * (1 + 1e-8), 1),
        ("mse", lambda value: value * (1 + 1e-11), 0),
        ("mean_error", lambda value: value + 1e-20, 0),  # all that is left of errors that cancel is rounding
        ("mean_error", lambda value: value + 1e-12, 1),
    ],
)
def test_tiny_numbers_are_held_to_their_own_scale(metric, change, status, write, command):
    write("d.csv", "y,p", *["0.00002,0.00003", "0.00005,0.00004", "0.00001,0.00003", "0.00007,0.00005"] * 5)
    write("s.eval", 'data "d.csv"; task regression; target y; model m { prediction p }; metrics mse, mean_error')
    command("run s.eval --out out --format json")
    results = json.loads(Path("out/results.json").read_bytes())
    estimate = results["models"]["m"]["metrics"][metric]
    estimate["value"] = change(estimate["value"])
    Path("out/results.json").write_text(json.dumps(results))
    assert command("verify s.eval out").status == status
