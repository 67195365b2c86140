"""How far each period has shifted from the reference, and each metric's trend across the periods."""

from evalspec.record import Estimate, Shift, Slice
from evalspec.report.charts.canvas import PENS
from evalspec.report.charts.trends import trend
from evalspec.report.document import Block, Gallery, Paragraph
from evalspec.report.forests import MOST_COLUMNS
from evalspec.report.numbers import amount, fixed, places_against
from evalspec.report.sections.slices import Columns, by_columns, heading, most_rows, slice_metrics, slice_tables
from evalspec.report.tables import Cell, Column, Row, Table, bar, batches, most_important
from evalspec.report.writer import Writer

_MODERATE, _LARGE = 0.1, 0.25  # the customary readings of PSI
_FEW_ROWS = 200  # with ten bins and no shift, PSI averages 9 / rows, summed over the two sides
_MOST_PERIODS = 24  # in a table
_MOST_TRENDS = 6


def stability(w: Writer) -> list[Block]:
    studies: dict[Columns, dict[str, list[Shift]]] = {}
    for name, model in w.results.models.items():
        for columns, shifts in by_columns(model.stability).items():
            studies.setdefault(columns, {})[name] = shifts
    if not studies:
        return []
    text = w.say(
        "The population stability index (PSI) says how far a distribution has moved from the reference. "
        "By custom, under 0.1 is little change, up to 0.25 is moderate, and more is large."
    )
    blocks: list[Block] = [Paragraph(text)]
    for columns, study in studies.items():
        periods = {name: by_columns(w.results.models[name].slices).get(columns, []) for name in study}
        periods = {name: found for name, found in periods.items() if found and slice_metrics(w, found)}
        blocks += [heading(w, columns), *_shifts(w, study)]
        if trends := _trends(w, periods):
            blocks.append(Gallery(trends))
        widest = MOST_COLUMNS if len(periods) > 2 else None
        most = most_rows(sum(len(slice_metrics(w, found)[:widest]) for found in periods.values()))
        for name, found in periods.items():
            blocks += slice_tables(w, name, found, slice_metrics(w, found), most, widest)
    return blocks


def _shifts(w: Writer, study: dict[str, list[Shift]]) -> list[Table]:
    """A column for each model's output, then one for each column of the data."""
    periods = next(iter(study.values()))
    series: dict[str, list[Estimate | None]] = {}
    for name, shifts in study.items():
        if any("psi" in shift.psi for shift in shifts):
            series[w.say("Output of {model}", model=name)] = [shift.psi.get("psi") for shift in shifts]
    for shifts in study.values():
        for metric in dict.fromkeys(metric for shift in shifts for metric in shift.psi if metric != "psi"):
            series[metric.removeprefix("psi(").removesuffix(")").strip("`")] = [s.psi.get(metric) for s in shifts]

    def largest(index: int) -> float:
        return max((e.value or 0 for values in series.values() if (e := values[index])), default=0)

    compared = [index for index, shift in enumerate(periods) if shift.by != shift.reference]
    shown = most_important(compared, _MOST_PERIODS, lambda index: (-largest(index),))
    full = max([_LARGE, *map(largest, shown)])
    caption = w.say("PSI against {reference}", reference=w.slice(periods[0].reference))
    notes = w.left_out(len(shown), len(compared))
    if any(shift.rows < _FEW_ROWS for shift in periods):
        notes.append(
            w.say("With under {n} rows in a period or the reference, chance alone can give a high PSI.", n=_FEW_ROWS)
        )
    tables = []
    for part, run in enumerate(batches(list(series), 5) if shown else []):
        columns = [Column(" × ".join(periods[0].by), 22, "text"), Column(w.say("Rows"), 9, leading=True)]
        columns += [Column(title, 69 / len(run), "plot") for title in run]
        rows = [
            Row(
                [
                    Cell(w.labels(periods[i].by)),
                    Cell(amount(periods[i].rows)),
                    *(_psi(w, series[t][i], full) for t in run),
                ]
            )
            for i in shown
        ]
        tables.append(Table(w.continued(caption, part), columns, rows, notes))
    return tables


def _psi(w: Writer, estimate: Estimate | None, full: float) -> Cell:
    if estimate is None or estimate.value is None:
        return w.estimate(estimate)
    value = estimate.value
    places = max(places_against([value], limit, w.places([value])) for limit in (_MODERATE, _LARGE))
    reading = w.say("large") if value > _LARGE else w.say("moderate") if value >= _MODERATE else ""
    return Cell(fixed(value, places), reading, style="strong" if reading else "", strip=bar(value, full).strip)


def _trends(w: Writer, periods: dict[str, list[Slice]]) -> list[Block]:
    dated = {name: [part for part in found if None not in part.by.values()] for name, found in periods.items()}
    metrics = slice_metrics(w, [part for found in dated.values() for part in found])
    most = _MOST_TRENDS if any(len(found) > 2 for found in dated.values()) else 2  # two points are hardly a trend
    return [
        plot
        for metric in metrics[:most]
        for names in batches(list(dated), len(PENS))
        for plot in trend(w, metric, {name: dated[name] for name in names})
    ]
