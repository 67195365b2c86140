"""The order in which a column's labels are shown. It also settles the first slice, which `stability` compares with."""

import re
from collections.abc import Sequence

from evalspec.data import arrow
from evalspec.data.formats.source import StoresOrders
from evalspec.data.pipeline.merge import MergedPieces
from evalspec.data.planning.plan import Slot
from evalspec.data.planning.resolve import Field
from evalspec.data.values.calendar_names import in_calendar_order
from evalspec.data.values.dates import dates_of
from evalspec.language.labels import NUMBER, sort_key
from evalspec.language.spec import Column, Reading

_INTERVAL = re.compile(rf"[(\[]({NUMBER}|-inf), ?(?:{NUMBER}|inf)[)\]]")


def in_order(gathered: MergedPieces, name: str) -> tuple[str, ...]:
    """As the spec orders them, then as the file does, then by what they mean, or else by their text."""
    plan = gathered.plan
    field = plan.recipe.fields[name]
    first = [*plan.orders.get(field, ())]
    texts = sorted(gathered.vocabularies[Slot("label", name)].texts(), key=sort_key)
    if name in plan.slicing:
        first += _stored_order(gathered, field)
        date_format = plan.recipe.readings[field.side].date_format
        texts = _by_date(texts, date_format) or _by_lower_bound(texts) or in_calendar_order(texts)
    ranks = {label: rank for rank, label in reversed(list(enumerate(first)))}
    return tuple(sorted(texts, key=lambda label: ranks.get(label, len(first))))


def _stored_order(gathered: MergedPieces, field: Field) -> list[str]:
    """That of an ordered category, also under another name or other labels."""
    recipe = gathered.plan.recipe
    if isinstance(source := recipe.derived.get(field), Column):
        labels = _stored_order(gathered, recipe.fields[source.name])
    else:
        labels = [
            label
            for each in gathered.readers[field.side].inputs
            if isinstance(each.source, StoresOrders)
            for position in each.source.header.find(field.name)
            if position in each.source.categories
            for label in each.source.categories[position].to_pylist()
        ]
    return [recipe.relabels.get(field, {}).get(label, label) for label in labels]


def _by_date(texts: Sequence[str], date_format: str | None) -> list[str] | None:
    if not date_format:
        return None
    seconds, not_dates = dates_of(arrow.from_texts(texts), Reading(date_format=date_format))
    return [texts[at] for at in seconds.argsort(kind="stable")] if not_dates is None else None


def _by_lower_bound(texts: Sequence[str]) -> list[str] | None:
    """Intervals such as (5, 10]."""
    bounds = {text: float(found[1]) for text in texts if (found := _INTERVAL.fullmatch(text))}
    return sorted(texts, key=bounds.__getitem__) if len(bounds) == len(texts) else None
