"""Every rule, drawn against its limit."""

from itertools import zip_longest

from msgspec.structs import replace

from evalspec.record.types import Check, Status
from evalspec.report.charts.scales import AxisScale
from evalspec.report.numbers import fixed, is_short, plain
from evalspec.report.page.document import Element, Paragraph
from evalspec.report.page.tables import (
    Cell,
    ReportTable,
    Row,
    TableColumn,
    axis,
    forest_scale,
    most_important,
    strip_against,
)
from evalspec.report.page.writer import Writer
from evalspec.report.rules import by_rule, rule_text, worst_first
from evalspec.report.sections.shown_checks import ShownCheck, is_exact, level_text, read

_SIGNS = {"<": "<", "<=": "≤", ">": ">", ">=": "≥"}
_MOST_CHECKS = 240  # in the whole table, shared among the rules
_PLOT_WIDTH = 27


def status_cell(w: Writer, level: str, status: Status) -> Cell:
    if level == "warn" and status == "fail":
        return Cell(status=("warning", w.say("Warning")))
    words = {
        "pass": w.say("Pass"),
        "fail": w.say("Fail"),
        "inconclusive": w.say("Inconclusive"),
        "undefined": w.say("Undefined"),
        "skipped": w.say("Skipped"),
    }
    return Cell(status=("warning" if level == "warn" and status == "undefined" else status, words[status]))


def scope(w: Writer, check: Check) -> str:
    """Which model, slice and class were checked."""
    parts = [
        check.model if len(w.results.models) > 1 else None,
        w.slice(check.by) if check.by else None,
        None if check.class_ is None else w.say("class {label}", label=check.class_),
    ]
    return ", ".join(filter(None, parts))


def compared(w: Writer, check: Check) -> str:
    """The check in a few words."""
    reading = read(check)
    if reading is None or reading.measured.value is None or reading.limit.value is None:
        return _reason(w, check)
    cell = _measured(w, check, reading)
    values = {"value": f"{cell.text} {cell.aside}".strip(), "limit": _limit(w, reading)}
    if check.confidence and cell.aside:
        values["value"] += " " + w.say("({level} interval)", level=level_text(check.confidence))
    if reading.is_difference:
        return w.say("{sides}, a difference of {value}; needed {limit}", sides=cell.below, **values)
    return w.say("measured {value}; needed {limit}", **values)


def requirements(w: Writer) -> list[Element]:
    rules = by_rule(w.results).values()
    if not rules:
        return []
    most = min(max(_MOST_CHECKS // len(rules), 6), 24)
    rows = [row for checks in rules for row in _rule(w, checks, most)]
    needed = max([11, *(len(row.cells[2].text) + 2 for row in rows if not row.kind)])
    columns = [
        TableColumn(w.say("Checked on"), max(36 - needed, 15), "text"),
        TableColumn(w.say("Measured"), 23),
        TableColumn(w.say("Needed"), needed),
        TableColumn("", _PLOT_WIDTH, "plot"),
        TableColumn(w.say("Status"), 14, "text", leading=True),
    ]
    legend = w.say(
        "The point is the measured value and the line through it is its {level} interval. "
        "The upright stroke is the limit, and the rule is met on the shaded side.",
        level=w.confidence(),
    )
    if any(check.evidence == "unless disproved" and (check.by or check.class_) for check in w.results.requirements):
        legend = w.say(
            "The point is the measured value and the line through it is its interval. "
            "The upright stroke is the limit, and the rule is met on the shaded side. "
            "The level is {level}, except where a rule says “unless disproved” of several slices or classes.",
            level=w.confidence(),
        )
    return [Paragraph(legend), ReportTable(w.say("Rules and their checks"), columns, rows, _how_decided(w))]


def _how_decided(w: Writer) -> list[str]:
    checks = w.results.requirements
    evidence = {check.evidence for check in checks}
    notes = []
    if "plain" in evidence:
        notes.append(w.say("Unless a rule says otherwise, the value alone decides it, whatever its interval."))
    if "with confidence" in evidence:
        notes.append(
            w.say(
                "“with confidence”: the rule passes if the whole interval meets the limit, "
                "fails if none of it does, and is otherwise inconclusive."
            )
        )
    if "unless disproved" in evidence:
        notes.append(
            w.say(
                "“unless disproved”: the rule passes if any of the interval meets the limit. "
                "Over several slices, the intervals shown here are widened by Bonferroni’s rule."
            )
        )
    if any(check.status == "undefined" for check in checks):
        notes.append(w.say("A requirement whose value is undefined counts as failed."))
    if any(check.level == "warn" for check in checks):
        notes.append(w.say("A “warn unless” rule never changes the verdict."))
    return notes


def _rule(w: Writer, checks: list[Check], most: int) -> list[Row]:
    first = checks[0]
    shown = most_important(checks, most, worst_first)
    remarks = [w.say("Because: {reason}", reason=first.because)] if first.because else []
    if len(w.results.models) > 1 and len(shown) > 1 and {check.model for check in shown} == {shown[0].model} != {None}:
        remarks.append(f"{w.say('Model')}: {shown[0].model}")
    if widened := {check.model: check.confidence for check in shown if check.confidence}:
        levels = [level_text(own) + f" ({model})" * (len(set(widened.values())) > 1) for model, own in widened.items()]
        remarks.append(w.say("Intervals widened to {level}.", level=", ".join(dict.fromkeys(levels))))
    if len(shown) < len(checks):
        counted = [check for check in checks if check.status != "skipped"]
        met = sum(check.status == "pass" for check in counted)
        remarks.append(w.say("Checks met: {met} of {checked}, worst first.", met=met, checked=len(counted)))
        remarks += w.left_out(len(shown), len(checks))
    rows = [Row([Cell(f"{first.rule + 1}. {rule_text(first)}", below="\n".join(remarks))], "group")]

    readings = [reading for check in shown if (reading := read(check)) and reading.measured.value is not None]
    scale = forest_scale([r.measured for r in readings], also=[x for r in readings for x in _room_around_limit(r)])
    rows += [_check(w, check, where, scale) for check, where in zip(shown, _what_differs(w, shown), strict=True)]
    if any(reading.limit.value is not None for reading in readings):
        rows.append(Row([Cell(), Cell(), Cell(), axis(scale, _PLOT_WIDTH), Cell()], "axis"))
    return rows


def _room_around_limit(reading: ShownCheck) -> list[float]:
    """So that both the side that passes and the side that fails can be seen."""
    value, limit = reading.measured.value, reading.limit.value
    if value is None or limit is None:
        return []
    room = abs(value - limit) / 8
    return [max(limit - room, 0) if min(value, limit) >= 0 else limit - room, limit + room]


def _reason(w: Writer, check: Check) -> str:
    sides = [side.reason for side in (check.left, check.right) if side and side.value is None]
    return w.translate(next(filter(None, [check.reason, *sides]), None))


def _measured(w: Writer, check: Check, reading: ShownCheck) -> Cell:
    cell = w.estimate(reading.measured, places=reading.places())
    if reading.is_difference and check.left and check.right:
        sides = {"left": w.estimate(check.left).text, "right": w.estimate(check.right).text}
        return replace(cell, below=w.say("{left} against {right}", **sides))
    return cell


def _limit(w: Writer, reading: ShownCheck) -> str:
    limit = reading.limit.value
    if limit is None:
        return w.estimate(reading.limit).text
    text = plain(limit) if is_exact(reading.limit) and is_short(limit) else fixed(limit, reading.places())
    return f"{_SIGNS[reading.operator]}\u00a0{text}"


def _what_differs(w: Writer, checks: list[Check]) -> list[Cell]:
    """A label for each check, without the parts that all share; the rule's heading gives those."""
    if len(checks) == 1:
        return [Cell(scope(w, checks[0]) or w.say("All rows"))]
    parts = [[check.model, *map(w.label, (check.by or {}).values()), check.class_] for check in checks]
    shared = [len(set(values)) == 1 for values in zip_longest(*parts)]
    return [Cell(" · ".join(p for p, same in zip(part, shared, strict=False) if p and not same)) for part in parts]


def _check(w: Writer, check: Check, where: Cell, scale: AxisScale) -> Row:
    status = replace(status_cell(w, check.level, check.status), footnote=_reason(w, check))
    reading = read(check)
    if reading is None:
        return Row([where, Cell(), Cell(), Cell(), status])
    drawn = None
    if reading.measured.value is not None and reading.limit.value is not None:
        drawn = strip_against(scale, reading.measured, reading.limit.value, at_least=reading.operator in (">", ">="))
    measured = replace(_measured(w, check, reading), footnote="")
    return Row([where, measured, Cell(_limit(w, reading)), Cell(strip=drawn), status])
