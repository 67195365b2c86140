"""What a reviewer should know about the rows and their labels."""

import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence

from evalspec.data.classes import other_case
from evalspec.data.faults import listed, quoted
from evalspec.data.gathering import Gathered
from evalspec.data.plan import Slot
from evalspec.diagnostics import closest
from evalspec.record import Finding, Rows, finding

_EXAMPLES = 3


def row_findings(gathered: Gathered, rows: Rows) -> Iterator[Finding]:
    if rows.dropped:
        yield finding(
            "dropped_rows",
            "{rows} of {read} rows ({share}) were dropped as incomplete.",
            **_share(rows.dropped, rows.read),
        )
    if lost := sum(summary.lost for summary in gathered.summaries):
        yield finding(
            "dropped_rows",
            "{rows} of {read} rows ({share}) were filtered out because they lack a value that both the filter and the "
            "metrics need; `dropped_share` counts them.",
            **_share(lost, rows.read),
        )
    if undecided := sum(summary.undecided for summary in gathered.summaries) - lost:
        yield finding(
            "dropped_rows",
            "{rows} of {read} rows ({share}) were filtered out because a value that the filter needs is missing.",
            **_share(undecided, rows.read),
        )


def absent_labels(gathered: Gathered, labels: Mapping[str, Collection[str]] | None) -> Iterator[Finding]:
    """Conditions and rules that name a label which no row has."""
    sought: dict[tuple[str, str], bool] = {}
    for summary in gathered.summaries:
        sought |= {key: seen or sought.get(key, False) for key, seen in summary.sought.items()}
    for rule in gathered.plan.spec.requirements:
        for column, label in rule.within:
            if labels and label.text not in labels[column.name]:
                sought[column.name, label.text] = False
    absent: dict[str, list[str]] = {}
    for name, text in (key for key, seen in sought.items() if not seen):
        absent.setdefault(name, []).append(text)
    for name, texts in absent.items():
        compared = (each.instead[name].to_pylist() for each in gathered.summaries if name in each.instead)
        known = sorted(set((labels or {}).get(name, ())).union(*compared).difference(texts))
        words = (text for text in texts[:_EXAMPLES] if any(map(str.isalpha, text)))  # 2026-03 is no slip for 2026-02
        values = {"labels": listed(texts, _EXAMPLES), "column": quoted(name)}
        if meant := next(filter(None, (closest(word, known) for word in words)), None):
            yield finding(
                "unknown_label",
                "The spec looks for {labels} in {column}, but no row has that. Did you mean {meant}?",
                meant=quoted(meant),
                **values,
            )
        else:
            yield finding("unknown_label", "The spec looks for {labels} in {column}, but no row has that.", **values)


def stray_answers(gathered: Gathered, classes: Sequence[str]) -> Iterator[Finding]:
    scored = sum(summary.scored for summary in gathered.summaries)
    for slot, answers in gathered.vocabularies.items():
        if slot.role != "prediction":
            continue
        strays = answers.outside(classes)
        if strays:
            yield finding(
                "unknown_label",
                "{model} gave an answer that is no class on {rows} of {read} rows ({share}), "
                "such as {labels}; these count as wrong.",
                model=slot.name,
                labels=listed(strays.commonest(_EXAMPLES)),
                **_share(int(strays.counts.sum()), scored),
            )
        if empty := scored - int(answers.counts.sum()):
            yield finding(
                "unknown_label",
                "{model} gave no answer on {rows} of {read} rows ({share}); these count as wrong.",
                model=slot.name,
                **_share(empty, scored),
            )
        if twins := other_case(strays, classes):
            yield _similar(gathered.plan.field(Slot("prediction", slot.name)).name, min(twins.items()))


def similar_labels(labels: Mapping[str, Sequence[str]]) -> Iterator[Finding]:
    for column, texts in labels.items():
        alike: dict[str, list[str]] = {}
        for text in texts:
            alike.setdefault(_look(text), []).append(text)
        if groups := [group for group in alike.values() if len(group) > 1]:
            yield _similar(column, *groups)


def _look(label: str) -> str:
    """Without letter case, character width, invisible characters or a final full stop."""
    text = unicodedata.normalize("NFKC", label).casefold()
    return (text if text.isprintable() else "".join(filter(str.isprintable, text))).removesuffix(".")


def _similar(column: str, *groups: Sequence[str]) -> Finding:
    shown = [" / ".join(map(quoted, group[:4])) for group in groups[:_EXAMPLES]]
    return finding(
        "similar_labels",
        "{column} has labels that look alike but are counted apart: {labels}; `relabel` can merge them.",
        column=quoted(column),
        labels=", ".join(shown + ["…"] * (len(groups) > _EXAMPLES)),
    )


def _share(rows: int, of: int) -> dict[str, str]:
    share = rows / of
    return {"rows": f"{rows:,}", "read": f"{of:,}", "share": f"{share:.1%}" if share >= 0.001 else "<0.1%"}
