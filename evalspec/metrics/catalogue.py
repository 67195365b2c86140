"""Every metric, by name."""

from evalspec.metrics import of_counts, of_labels, of_numbers, of_probabilities, of_scores, stability
from evalspec.metrics.declaration import Metric

METRICS: dict[str, Metric] = {
    metric.name: metric
    for family in (of_labels, of_scores, of_probabilities, of_numbers, stability, of_counts)
    for metric in family.METRICS
}
ALIASES = {alias: metric.name for metric in METRICS.values() for alias in metric.aliases}
