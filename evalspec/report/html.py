"""The report as one HTML file that needs nothing else."""

from collections import defaultdict
from html import escape
from itertools import count

import msgspec
from markupsafe import Markup

from evalspec.evaluation.records import to_json
from evalspec.record import Results
from evalspec.report.environment import environment
from evalspec.report.sections.contents import sections
from evalspec.report.sections.summary import summary
from evalspec.report.typesetting import Medium, font_faces, isolate_right_to_left, show_controls, style_sheet
from evalspec.report.writer import Writer


def render_html(results: Results) -> str:
    """The report, with its record embedded. It depends on the record alone."""
    record = msgspec.json.format(to_json(results), indent=-1).decode()
    return render_page(results, "screen", record)


def render_page(results: Results, medium: Medium, record: str = "") -> str:
    writer = Writer(results)
    templates = environment(results.report.language)
    counters: defaultdict[str, count[int]] = defaultdict(lambda: count(1))
    body = templates.get_template("body.html").render(
        results=results,
        summary=summary(writer),
        sections=sections(writer),
        next_number=lambda kind: next(counters[kind]),
    )
    body = isolate_right_to_left(show_controls(body), medium)
    return templates.get_template("page.html").render(
        results=results,
        title=show_controls(results.title),
        style=Markup(style_sheet(medium) + font_faces(body, medium)),
        body=Markup(body),
        record=Markup(escape(record, quote=False)),
    )
