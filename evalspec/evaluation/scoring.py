"""The few measurements that learners need."""

import numpy as np

from evalspec.arrays import Codes, Floats
from evalspec.blocks.block import Block, Outputs
from evalspec.blocks.memory import MemoryEngine
from evalspec.data.table import Table
from evalspec.evaluation.estimates import number, recorded
from evalspec.evaluation.formulas import Compiled, Context
from evalspec.evaluation.study import Study, predictor_of
from evalspec.language.spec import MetricRef, Spec
from evalspec.messages import translatable
from evalspec.metrics.fit import Part
from evalspec.metrics.groups import Grouping
from evalspec.metrics.measurer import Measurer
from evalspec.metrics.rows import Predictor, Rows, Setting
from evalspec.metrics.sample import Sample
from evalspec.record import Estimate


def score(spec: Spec, table: Table, model: str, ref: MetricRef) -> float | None:
    study = Study(spec, table)
    return number(Compiled(study, ref, Context(model, study.slicing())).values()[0])


def errors(spec: Spec, table: Table, block: Block, model: str) -> Floats:
    """1 for a wrong label and 0 for a right one, or the absolute error."""
    predictor = predictor_of(spec, next(own for own in spec.models if own.name == model), folded=False)
    rows = Rows(block, Setting(len(table.classes), table.positive), predictor, None)
    return np.abs(rows.error) if rows.is_numeric else (rows.predicted_class != rows.true_class).astype(np.float64)


def mean_by_group(
    values: Floats,
    group: Codes,
    groups: int,
    *,
    count: Floats | None,
    weight: Floats | None,
    cluster: Codes | None,
    confidence: float,
    share: bool,
    variance_factor: float = 1.0,
) -> list[Estimate]:
    """The error rate, if `values` are 0 or 1 and `share` is set, or else the mean absolute error, of each group."""
    truth, outputs = np.zeros(len(values), np.int8), {"": Outputs(values.astype(np.int8) if share else values)}
    block = Block(
        rows=len(values), truth=truth, outputs=outputs, count=count, weight=weight, cluster=cluster, labels={"": group}
    )
    sample = Sample(MemoryEngine().blocks([block]), 2 if share else 0, None)
    part = Part("error_rate" if share else "mae", Predictor(""), Grouping(groups, lambda own: own.labels[""]))
    [found] = Measurer(sample, variance_factor).estimates([part], confidence)
    return recorded(found, [translatable("no row was measured")] * groups)
