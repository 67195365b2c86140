"""Charts of whether probabilities can be taken at their word."""

from evalspec.record.types import Curves
from evalspec.report.charts.canvas import GUIDE, PENS, Canvas, Pen, Plot, above
from evalspec.report.charts.scales import scale_over
from evalspec.report.numbers import ends
from evalspec.report.page.writer import Writer


def reliability(w: Writer, model: str, curves: Curves) -> list[Plot]:
    calibration = curves.calibration
    if calibration is None or not calibration.bins:
        return []
    bins = calibration.bins
    scale = scale_over([0, *(x for group in bins for x in (group.predicted, *ends(group.observed)))])
    canvas = Canvas(scale, scale)
    canvas.line([(scale.low, scale.low), (scale.high, scale.high)], GUIDE)
    canvas.estimates([(group.predicted, group.observed) for group in bins], PENS[0], joined=False)
    note = w.say(
        "Bins of about equal count, with {level} intervals. On the diagonal, probabilities can be taken at their word.",
        level=w.confidence(),
    )
    slope, intercept = calibration.slope, calibration.intercept
    if slope and intercept:
        fit = {"slope": w.inline(slope), "intercept": w.inline(intercept)}
        note += " " + w.say("Slope {slope}, ideally 1; intercept {intercept}, ideally 0.", **fit)
    if w.task.has_positive:
        axes = w.say("Predicted probability"), w.say("Share that were positive")
    else:
        axes = w.say("Probability of the likeliest class"), w.say("Share that were correct")
    return [canvas.plot(w.of_model(w.say("Calibration"), model), note, *axes)]


def decision(w: Writer, models: dict[str, Curves]) -> list[Plot]:
    found = {name: curves.decision for name, curves in models.items() if curves.decision and curves.decision.threshold}
    if not found:
        return []
    first = next(iter(found.values()))
    best = max(0.01, *(benefit for curve in found.values() for benefit in (*curve.model, *curve.everyone)))
    x = scale_over([0, *first.threshold])
    y = scale_over([-best / 5, best])
    canvas = Canvas(x, y)
    nobody = Pen(GUIDE.colour, width=GUIDE.width)
    canvas.line([(x.low, 0), (x.high, 0)], nobody)
    for stretch in above(zip(first.threshold, first.everyone, strict=True), y.low):
        canvas.line(stretch, GUIDE)
    pens = dict(zip(models, PENS, strict=False))  # the same as in the other charts
    for name, curve in found.items():
        for stretch in above(zip(curve.threshold, curve.model, strict=True), y.low):
            canvas.line(stretch, pens[name])
        canvas.key(name, pens[name])
    canvas.key(w.say("Act on everyone"), GUIDE)
    canvas.key(w.say("Act on no one"), nobody)
    note = w.say(
        "A model is worth using at the thresholds where it is above both grey lines. Large losses are cut off."
    )
    axes = w.say("Probability at which one would act"), w.say("Net benefit")
    return [canvas.plot(w.say("Decision curve"), note, *axes)]
