"""The few measurements that learners need."""

import numpy as np

from evalspec.arrays import Codes, Floats
from evalspec.blocks.block import Block
from evalspec.blocks.memory import MemoryEngine
from evalspec.data.table import Table
from evalspec.evaluation.evaluator import Evaluator, predictor_of, setting_of
from evalspec.evaluation.expressions.formulas import Compiled, FormulaContext
from evalspec.language.spec import MetricRef, Spec
from evalspec.messages import translatable
from evalspec.metrics.engine.groups import Grouping
from evalspec.metrics.engine.sample import ScoredSample
from evalspec.metrics.engine.scored_rows import Predictor, Setting, View
from evalspec.metrics.fit import Estimand
from evalspec.metrics.measurer import Measurer
from evalspec.record.estimates import number, recorded
from evalspec.record.types import Estimate
from evalspec.tasks.task import Task


def score(spec: Spec, table: Table, model: str, ref: MetricRef) -> float | None:
    evaluator = Evaluator(spec, table)
    return number(Compiled(evaluator, ref, FormulaContext(model, evaluator.slicing())).values()[0])


def errors(spec: Spec, table: Table, block: Block, model: str) -> Floats:
    """How wrong the model is on each row."""
    assert spec.task.row_error is not None
    predictor = predictor_of(spec, next(own for own in spec.models if own.name == model), folded=False)
    return spec.task.row_error.values(View(block, setting_of(spec, table)).rows(predictor))


def mean_by_group(
    task: Task,
    values: Floats,
    group: Codes,
    groups: int,
    *,
    count: Floats | None,
    weight: Floats | None,
    cluster: Codes | None,
    confidence: float,
    variance_factor: float = 1.0,
) -> list[Estimate]:
    """The mean of each group's `errors`, which are measured as predictions of a truth that is always 0."""
    assert task.row_error is not None
    truth = {"target": np.zeros(len(values), np.int8)}
    outputs = {"": {"prediction": values.astype(np.int8) if task.has_classes else values}}
    block = Block(
        rows=len(values), truth=truth, outputs=outputs, count=count, weight=weight, cluster=cluster, labels={"": group}
    )
    sample = ScoredSample(MemoryEngine().blocks([block]), Setting(task.rows, 2 * task.has_classes))
    part = Estimand(task.metrics[task.row_error.metric], Predictor(""), Grouping(groups, lambda own: own.labels[""]))
    [found] = Measurer(sample, variance_factor).estimates([part], confidence)
    return recorded(found, [translatable("no row was measured")] * groups)
