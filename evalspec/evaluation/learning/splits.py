"""What each form of `validate` trains on and scores."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import tee

import numpy as np
from msgspec import Struct

from evalspec.arrays import Codes
from evalspec.blocks.block import Block
from evalspec.data.table import Table
from evalspec.diagnostics import DataError, Diagnostic
from evalspec.evaluation.learning.rows import Pool, all_rows, strata_of
from evalspec.language.spec import Spec, Validation
from evalspec.learners.examples import Answers, Subset
from evalspec.learners.fitting import TrainingFold
from evalspec.learners.folds import Dealer, FoldPlan, held_rows, whole_rows
from evalspec.runs import distinct, number_keys

CROSS_VALIDATION = ("folds", "leave_one_out", "by")


class Split(Struct, frozen=True):
    """With no plan, the final model scores its own training rows."""

    plan: FoldPlan | None
    final: Subset  # what the model that is shown learns from
    scored: Subset  # a row comes once for each fold that has copies of it
    fold: Codes | None  # of each scored row, under cross-validation
    fold_names: list[str]

    def places(self) -> list[Codes]:
        """Under cross-validation, each fold's places among the scored rows."""
        assert self.plan is not None
        return self.plan.scored()

    def fold_at(self, places: Codes) -> TrainingFold:
        assert self.plan is not None
        return TrainingFold(self.plan.training(places), self.scored.rows[places])


def crossed(plan: FoldPlan, names: list[str] | None = None) -> Split:
    names = names or [str(fold + 1) for fold in range(plan.folds)]
    return Split(plan, plan.subset, Subset(plan.subset.rows[plan.place], plan.count), plan.fold, names)


def pooled(
    answer: Callable[[Iterable[TrainingFold]], Iterator[list[Answers]]],
    splits: Iterable[Split],
    advance: Callable[[], None] = lambda: None,
) -> Iterator[tuple[Split, list[Answers]]]:
    """Each split, with each candidate's held-out answers. `answer` gets all folds, to grow small trees at once."""
    splits, ahead = tee(splits)
    answered = answer(split.fold_at(places) for split in ahead for places in split.places())
    for split in splits:
        pools: dict[int, Pool] = defaultdict(partial(Pool, len(split.scored.rows)))
        for places in split.places():
            for candidate, answers in enumerate(next(answered)):
                pools[candidate].add(places, answers)
            advance()
        yield split, [pool.answers() for pool in pools.values()]


def split_for(spec: Spec, table: Table, block: Block, validation: Validation) -> Split:
    everything = all_rows(block)
    if validation.kind == "training":
        return Split(None, everything, everything, None, [])
    if validation.kind == "by":
        return _by_column(spec, table, block, validation)
    if block.held_out is not None:
        plan = held_rows(everything, block.held_out)
    else:
        dealer = Dealer(everything, strata_of(spec, block), block.cluster, spec.seed)
        _check_units(dealer, validation)
        if validation.kind != "holdout":
            return crossed(dealer.folds(validation.folds) if validation.kind == "folds" else dealer.leave_one_out())
        plan = dealer.holdout(validation.share)
    (pieces,) = plan.scored()
    return Split(plan, plan.training(pieces), plan.held_out(pieces), None, [])


def detail_of(validation: Validation) -> str | None:
    if validation.column is not None:
        return validation.column.name
    if validation.condition is not None:
        return validation.condition.text
    if validation.file is not None:
        return validation.file.written
    return f"{validation.share:g}" if validation.kind == "holdout" else None


def _refusal(validation: Validation, message: str, hint: str = "") -> DataError:
    return DataError(Diagnostic(message, validation.at, hint))


def _check_units(dealer: Dealer, validation: Validation) -> None:
    if dealer.units < 2:
        unit = "row" if dealer.cluster is None else "cluster"
        raise _refusal(validation, f"there is only one {unit}, so none can be held out", "validation needs two or more")
    if validation.kind == "folds" and dealer.cluster is not None and dealer.units < validation.folds:
        message = f"{validation.folds} folds need as many clusters, and there are only {dealer.units}"
        raise _refusal(validation, message, f"write `validate folds {dealer.units}` or `validate leave_one_out`")


def _by_column(spec: Spec, table: Table, block: Block, validation: Validation) -> Split:
    assert validation.column is not None
    name = validation.column.name
    codes, labels = block.labels[name], table.labels[name]
    if lacking := int((codes < 0).sum()):
        message = f'"{name}" is missing in {lacking:,} of the rows, which would belong to no fold'
        raise _refusal(validation, message, f"fill it in, or keep only the rows where {name} is not missing")
    found, fold = number_keys(codes, len(labels))
    if len(found) < 2:
        message = f'"{name}" is "{labels[found[0]]}" in every row, which leaves no rows to learn from'
        raise _refusal(validation, message, "name a column with two values or more")
    if spec.cluster is not None and (spanning := spanning_clusters(block, fold)):
        message = f'{spanning:,} of the clusters in "{spec.cluster.name}" have more than one "{name}"'
        hint = "a cluster never spans folds; `validate folds` keeps clusters whole"
        raise _refusal(validation, message, hint)
    return crossed(whole_rows(all_rows(block), fold), [labels[code] for code in found])


def spanning_clusters(block: Block, side: Codes) -> int:
    """How many clusters have rows on more than one side."""
    if block.cluster is None:
        return 0
    one_side = np.zeros(block.rows, dtype=side.dtype)
    one_side[block.cluster] = side
    return len(distinct(block.cluster[one_side[block.cluster] != side]))
