"""Which charts are drawn, and in what order."""

from evalspec.record import Curves
from evalspec.report.charts import calibration, distributions, ranking
from evalspec.report.document import Block, Gallery, Paragraph
from evalspec.report.plots import PENS
from evalspec.report.tables import batches
from evalspec.report.writer import Writer


def curves(w: Writer) -> list[Block]:
    results = w.results
    drawn: dict[str, Curves] = {name: model.curves for name, model in results.models.items() if model.curves}
    figures: list[Block] = []
    for names in batches([name for name in drawn if drawn[name].thresholds], len(PENS)):
        together = {name: drawn[name] for name in names}
        figures += [*ranking.roc(w, together), *ranking.precision_recall(w, together)]
        if "gain" in results.report.curves:
            figures += ranking.gain(w, together)
    if "decision" in results.report.curves:
        for names in batches([name for name in drawn if drawn[name].decision], len(PENS)):
            figures += calibration.decision(w, {name: drawn[name] for name in names})
    for name, found in drawn.items():
        figures += ranking.roc_by_class(w, name, found)
        figures += ranking.against_threshold(w, name, found)
        figures += distributions.scores(w, name, found)
    for name, found in drawn.items():
        figures += calibration.reliability(w, name, found)
        figures += distributions.regression(w, name, found)
    if not figures:
        return []
    validation = results.sample.validation
    ranked_learners = any(
        results.models[n].kind != "columns" and (c.thresholds or c.by_class) for n, c in drawn.items()
    )
    if validation and validation.folds > 1 and ranked_learners:
        text = w.say(
            "A learner’s curves pool the scores of all folds, while its rank metrics, such as ROC AUC, "
            "are averaged over the folds. The two can therefore differ."
        )
        return [Paragraph(text), Gallery(figures)]
    return [Gallery(figures)]
