"""Each group against its reference group."""

from evalspec.record.types import Estimate, GroupGap
from evalspec.report.page.document import Element, Paragraph
from evalspec.report.page.forests import ForestRow, forests
from evalspec.report.page.tables import Cell, ReportTable, most_important
from evalspec.report.page.writer import Writer
from evalspec.report.sections.slices import Columns, by_columns, failing, heading, identity, most_rows

_VIEWS = 3  # values, ratios and gaps


def fairness(w: Writer) -> list[Element]:
    audits: dict[Columns, dict[str, list[GroupGap]]] = {}
    for name, model in w.results.models.items():
        for columns, groups in by_columns(model.fairness).items():
            if groups[0].metrics:
                audits.setdefault(columns, {})[name] = groups
    if not audits:
        return []
    text = w.say(
        "Each group is compared with a reference group, by ratio (1 is parity) and by gap (0 is parity). Where the "
        "{level} interval crosses the upright line, these rows do not show a difference; nor do they rule one out.",
        level=w.confidence(),
    )
    most = most_rows(
        _VIEWS * sum(len(groups[0].metrics) for audit in audits.values() for groups in audit.values()) // 2
    )
    blocks: list[Element] = [Paragraph(text)]
    for columns, audit in audits.items():
        blocks.append(heading(w, columns))
        blocks += [table for name, groups in audit.items() for table in _tables(w, name, groups, most)]
    return blocks


def _tables(w: Writer, name: str, groups: list[GroupGap], most: int) -> list[ReportTable]:
    reference = groups[0].reference
    metrics = [m for m in groups[0].metrics if any(group.metrics[m].value is not None for group in groups)]
    metrics = metrics or list(groups[0].metrics)[:1]
    others = [group for group in groups if group.by != reference]
    unmet = set(map(identity, failing(w, name)))

    def rank(group: GroupGap) -> tuple[float, ...]:
        gap = group.gaps.get(metrics[0])
        return identity(group.by) not in unmet, group.small, -abs(gap.value or 0) if gap else 0

    def entry(group: GroupGap, estimates: dict[str, Estimate]) -> ForestRow:
        return ForestRow(Cell(w.labels(group.by)), estimates, group.rows, group.small)

    shown = most_important(others, most, rank)
    notes = w.left_out(len(shown), len(others))
    if notes:
        notes.insert(0, w.say("Groups that miss a rule come first, then those furthest from the reference."))
    yardstick = [
        ForestRow(Cell(w.labels(reference), below=w.say("reference")), group.metrics, group.rows, total=True)
        for group in groups
        if group.by == reference
    ]
    columns, named = " × ".join(reference), {"reference": w.labels(reference)}
    views: list[tuple[str, list[ForestRow], dict[str, float | None]]] = [
        (
            w.say("Each group’s values, against those of {reference}", **named),
            [*yardstick, *(entry(group, group.metrics) for group in shown)],
            {metric: estimate.value for one in yardstick for metric, estimate in one.estimates.items()},
        ),
        (
            w.say("Ratios: each group ÷ {reference}", **named),
            [entry(g, g.ratios) for g in shown],
            dict.fromkeys(metrics, 1),
        ),
        (
            w.say("Gaps: each group − {reference}", **named),
            [entry(g, g.gaps) for g in shown],
            dict.fromkeys(metrics, 0),
        ),
    ]
    return [
        table
        for caption, entries, lines in views
        if entries
        for table in forests(w, w.of_model(caption, name), columns, entries, metrics, lines=lines, notes=notes)
    ]
