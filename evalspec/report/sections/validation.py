"""How learners were scored: each repeat's and fold's values, and the options that were tried."""

from evalspec.record.types import Fold, ModelResults, Trial, Tuning
from evalspec.report.charts.trends import is_chosen, trial_scores
from evalspec.report.numbers import amount, options_text
from evalspec.report.page.document import Element, Gallery, Heading, Paragraph
from evalspec.report.page.tables import Cell, Col, ReportTable, Row, batches, most_important
from evalspec.report.page.writer import Writer

_MOST_FOLDS = 20
_MOST_TRIALS = 24


def validation(w: Writer) -> list[Element]:
    elements: list[Element] = []
    is_repeated = any(model.repeats for model in w.results.models.values())
    if is_repeated:
        text = w.say(
            "Each repeat dealt the same rows into new folds. A learner’s metrics, counts and confusion matrix are "
            "means over the repeats, so a count can be a fraction. Repeats bring no new rows, so they do not narrow "
            "the intervals. Curves, PSI, suggested thresholds and error segments come from the first repeat."
        )
        elements.append(Paragraph(text))
    for name, model in w.results.models.items():
        if model.repeats:
            caption = w.of_model(w.say("Each repeat"), name)
            elements += _values(w, caption, w.say("Repeat"), model.repeats, _overall(model))
        # One row has no values of its own.
        if len(model.folds) > 1 and any((fold.rows or 0) > 1 for fold in model.folds):
            caption = w.say("Each fold of the first repeat") if is_repeated else w.say("Each fold")
            overall = model.repeats[0].metrics if model.repeats else _overall(model)
            elements += _values(w, w.of_model(caption, name), w.say("Fold"), model.folds, overall)
    tuned = [(name, model, model.tuning) for name, model in w.results.models.items() if model.tuning]
    if tuned:
        text = w.say(
            "Options were chosen inside the training rows, so the rows that were scored had no part in the choice. "
            "A training score far above the held-out one is a sign of overfitting."
        )
        plots: list[Element] = [plot for tried in tuned for plot in trial_scores(w, *tried)]
        elements += [Heading(w.say("Options tried")), Paragraph(text), Gallery(plots)]
        elements += [_trial_table(w, *tried) for tried in tuned]
    return elements


def _overall(model: ModelResults) -> dict[str, float | None]:
    return {metric: found.value for metric, found in model.metrics.items()}


def _values(
    w: Writer, caption: str, heading: str, folds: list[Fold], overall: dict[str, float | None]
) -> list[ReportTable]:
    """The values in each fold, or in each repeat."""
    metrics = [m for m in folds[0].metrics if any(fold.metrics.get(m) is not None for fold in folds)]
    if not metrics:
        return []
    first = metrics[0]
    shown = most_important(folds, _MOST_FOLDS, lambda fold: (w.badness(first, fold.metrics.get(first)),))
    notes = w.left_out(len(shown), len(folds), w.say("Worst first, by {metric}.", metric=w.metric(first)))
    label_width = min(max(len(fold.name) for fold in shown) + 9, 26)
    tables = []
    for part, run in enumerate(batches(metrics, 8)):
        columns = [Col(heading, label_width, "text"), Col(w.say("Rows"), 9, leading=True)]
        columns += [Col(w.metric(metric), (91 - label_width) / len(run)) for metric in run]
        rows = [Row(fold.name, w.rows(fold.rows), *(w.number(fold.metrics.get(m)) for m in run)) for fold in shown]
        totals = [Cell(w.number(overall.get(m))) for m in run]
        rows.append(Row(w.say("Overall"), amount(w.results.sample.size), *totals, kind="total"))
        tables.append(ReportTable(w.continued(caption, part), columns, rows, notes))
    return tables


def _trial_table(w: Writer, name: str, model: ModelResults, tuning: Tuning) -> ReportTable:
    def best_first(trial: Trial) -> tuple[bool, bool, float]:
        return not is_chosen(model, trial), trial.held_out is None, -w.badness(tuning.metric, trial.held_out)

    shown = most_important(tuning.trials, _MOST_TRIALS, best_first)
    rows = []
    for trial in shown:
        chosen = is_chosen(model, trial)
        options = Cell(options_text(trial.options), remark=w.say("chosen") if chosen else "")
        rows.append(Row(options, w.number(trial.training), w.number(trial.held_out), kind="total" if chosen else ""))
    columns = [Col(w.say("Options"), 56, "text"), Col(w.say("Training"), 22), Col(w.say("Held out"), 22)]
    caption = w.of_model(w.say("{metric} of each trial", metric=w.metric(tuning.metric)), name)
    return ReportTable(caption, columns, rows, w.left_out(len(shown), len(tuning.trials)))
