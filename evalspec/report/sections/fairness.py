"""Each group against its reference group."""

from collections.abc import Mapping

from evalspec.record.types import GroupGap
from evalspec.report.page.document import Element, Paragraph
from evalspec.report.page.forests import ForestRow, forests
from evalspec.report.page.tables import Cell, ReportTable, most_important
from evalspec.report.page.writer import Writer
from evalspec.report.sections.slices import failing, heading, identity, most_rows
from evalspec.report.wording import Columns, by_columns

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
    elements: list[Element] = [Paragraph(text)]
    for columns, audit in audits.items():
        elements.append(heading(w, columns))
        elements += [table for name, groups in audit.items() for table in _tables(w, name, groups, most)]
    return elements


def _tables(w: Writer, name: str, groups: list[GroupGap], most: int) -> list[ReportTable]:
    reference = groups[0].reference
    metrics = [m for m in groups[0].metrics if any(group.metrics[m].value is not None for group in groups)]
    metrics = metrics or list(groups[0].metrics)[:1]
    others = [group for group in groups if group.by != reference]
    unmet = failing(w, name)

    def rank(group: GroupGap) -> tuple[float, ...]:
        gap = group.gaps.get(metrics[0])
        return identity(group.by) not in unmet, group.small, -abs(gap.value or 0) if gap else 0

    shown = most_important(others, most, rank)
    order = w.say("Groups that miss a rule come first, then those furthest from the reference.")
    notes = w.left_out(len(shown), len(others), order)
    columns, named = " × ".join(reference), {"reference": w.labels(reference)}

    def view(caption: str, field: str, lines: Mapping[str, float | None], *first: ForestRow) -> list[ReportTable]:
        rows = [*first, *(ForestRow(Cell(w.labels(g.by)), getattr(g, field), g.rows, g.small) for g in shown)]
        return forests(w, w.of_model(caption, name), columns, rows, metrics, lines=lines, notes=notes) if rows else []

    label = Cell(w.labels(reference), below=w.say("reference"))
    own = [ForestRow(label, group.metrics, group.rows, total=True) for group in groups if group.by == reference]
    values = {metric: estimate.value for row in own for metric, estimate in row.estimates.items()}
    return [
        *view(w.say("Each group’s values, against those of {reference}", **named), "metrics", values, *own),
        *view(w.say("Ratios: each group ÷ {reference}", **named), "ratios", dict.fromkeys(metrics, 1)),
        *view(w.say("Gaps: each group − {reference}", **named), "gaps", dict.fromkeys(metrics, 0)),
    ]
