"""Charts along things in order: periods, and the options that were tried."""

from evalspec.record.types import Estimate, ModelResults, Slice, Trial, Tuning
from evalspec.report.charts.canvas import GUIDE, PENS, Canvas, Plot, category_scale
from evalspec.report.charts.scales import scale_over
from evalspec.report.numbers import ends, options_text, plain
from evalspec.report.page.tables import in_proportion
from evalspec.report.page.writer import Writer

_MOST_WITH_INTERVALS = 60  # periods in a trend


def trend(w: Writer, metric: str, models: dict[str, list[Slice]]) -> list[Plot]:
    periods = next(iter(models.values()))
    crowded = len(periods) > _MOST_WITH_INTERVALS
    series = {
        name: [
            (place, Estimate(estimate.value, None, None, None) if crowded else estimate)
            for place, part in enumerate(found)
            if (estimate := part.metrics.get(metric))
        ]
        for name, found in models.items()
    }
    every = [estimate for estimates in series.values() for _, estimate in estimates]
    numbers = [x for estimate in every for x in ends(estimate)]
    if len(periods) < 2 or not numbers:
        return []
    labels = [w.labels(part.by) for part in periods]
    canvas = Canvas(category_scale(len(periods)), scale_over(in_proportion(numbers, every)), labels)
    for index, ((name, estimates), pen) in enumerate(zip(series.items(), PENS, strict=False)):
        if any(estimate.value is not None for _, estimate in estimates):
            aside = 0.1 * (index - (len(series) - 1) / 2)  # so that the models' intervals do not hide each other
            canvas.estimates([(place + aside, estimate) for place, estimate in estimates], pen)
            if len(w.results.models) > 1:
                canvas.key(name, pen, marked=True)
    note = "" if len(numbers) <= len(every) else w.say("Upright strokes are {level} intervals.", level=w.confidence())
    title = w.say("Trend: {metric}", metric=w.metric(metric))
    return [canvas.plot(title, note, " × ".join(periods[0].by), w.metric(metric))]


def is_chosen(model: ModelResults, trial: Trial) -> bool:
    return all(model.chosen.get(option) == value for option, value in trial.options.items())


def trial_scores(w: Writer, name: str, model: ModelResults, tuning: Tuning) -> list[Plot]:
    trials = tuning.trials
    scores = {w.say("Held out"): [t.held_out for t in trials], w.say("Training"): [t.training for t in trials]}
    defined = [score for series in scores.values() for score in series if score is not None]
    if not defined:
        return []
    y = scale_over(defined)
    labels = [", ".join(map(plain, trial.options.values())) for trial in trials]
    canvas = Canvas(category_scale(len(trials)), y, labels)
    for place, trial in enumerate(trials):
        if is_chosen(model, trial):
            canvas.line([(place, y.low), (place, y.high)], GUIDE)
    for (label, series), pen in zip(scores.items(), PENS, strict=False):
        points = [(place, score) for place, score in enumerate(series) if score is not None]
        canvas.line(points, pen)
        canvas.points(points, pen)
        canvas.key(label, pen, marked=True)
    note = w.say(
        "The upright line is the choice made on all the training rows: {options}.", options=options_text(model.chosen)
    )
    title = w.of_model(w.say("Training and held-out score"), name)
    return [canvas.plot(title, note, ", ".join(trials[0].options), w.metric(tuning.metric))]
