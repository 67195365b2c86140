"""Which charts are drawn, and in what order."""

from collections.abc import Callable

from evalspec.record.types import Curves
from evalspec.report.charts import calibration, distributions, ranking
from evalspec.report.charts.canvas import PENS, Plot
from evalspec.report.page.document import Element, Gallery, Paragraph
from evalspec.report.page.tables import batches
from evalspec.report.page.writer import Writer

# A binary task's models share these, each with a pen of its own. More models than pens get the charts again.
SHARED: list[Callable[[Writer, dict[str, Curves]], list[Plot]]] = [
    ranking.roc,
    ranking.precision_recall,
    ranking.gain,
    calibration.decision,
]
# Each model gets its own. One group is drawn for every model before the next group begins.
OF_ONE_MODEL: list[list[Callable[[Writer, str, Curves], list[Plot]]]] = [
    [ranking.roc_by_class, ranking.against_threshold, distributions.scores],
    [calibration.reliability],
    [distributions.predicted_against_true, distributions.residuals, distributions.errors],
]


def curves(w: Writer) -> list[Element]:
    results = w.results
    drawn = {name: model.curves for name, model in results.models.items() if model.curves}
    figures: list[Element] = []
    for models in batches([(name, c) for name, c in drawn.items() if c.thresholds or c.decision], len(PENS)):
        figures += [plot for chart in SHARED for plot in chart(w, dict(models))]
    for group in OF_ONE_MODEL:
        figures += [plot for name, found in drawn.items() for chart in group for plot in chart(w, name, found)]
    notes: list[Element] = []
    if (least := results.report.min_rows or 1) > 1 and drawn:
        text = w.say("A chart that would show only what rests on under {n} rows is left out.", n=least)
        notes.append(Paragraph(text))
    if not figures:
        return notes
    validation = results.sample.validation
    ranked_learners = any(
        results.models[n].kind != "columns" and (c.thresholds or c.by_class) for n, c in drawn.items()
    )
    if validation and validation.folds > 1 and ranked_learners:
        text = w.say(
            "A learner’s curves pool the scores of all folds, while its rank metrics, such as ROC AUC, "
            "are measured within the folds. The two can therefore differ."
        )
        notes.append(Paragraph(text))
    return [*notes, Gallery(figures)]
