"""The order in which a column's labels are shown. It also settles the first slice, which `stability` compares with."""

import re
from collections.abc import Sequence

from evalspec.data import arrow
from evalspec.data.pipeline.merge import MergedPieces
from evalspec.data.planning.plan import Slot
from evalspec.data.planning.resolve import Field
from evalspec.data.values.dates import dates_of
from evalspec.language.labels import NUMBER, sort_key
from evalspec.language.spec import Column, Reading

_INTERVAL = re.compile(rf"[(\[]({NUMBER}|-inf), ?(?:{NUMBER}|inf)[)\]]")


def _ranks(*spellings: str) -> dict[str, int]:
    return {name: rank for names in spellings for rank, name in enumerate(names.split())}


# In English and Thai, whatever the machine's locale; in lower case, and without full stops.
_MONTHS = {"sept": 8} | _ranks(
    "january february march april may june july august september october november december",
    "jan feb mar apr may jun jul aug sep oct nov dec",
    "มกราคม กุมภาพันธ์ มีนาคม เมษายน พฤษภาคม มิถุนายน กรกฎาคม สิงหาคม กันยายน ตุลาคม พฤศจิกายน ธันวาคม",
    "มค กพ มีค เมย พค มิย กค สค กย ตค พย ธค",
)
_WEEKDAYS = {"tues": 1, "thur": 3, "thurs": 3, "พฤหัส": 3} | _ranks(
    "monday tuesday wednesday thursday friday saturday sunday",
    "mon tue wed thu fri sat sun",
    "วันจันทร์ วันอังคาร วันพุธ วันพฤหัสบดี วันศุกร์ วันเสาร์ วันอาทิตย์",
    "จันทร์ อังคาร พุธ พฤหัสบดี ศุกร์ เสาร์ อาทิตย์",
    "จ อ พ พฤ ศ ส อา",
)
_QUARTERS = _ranks("q1 q2 q3 q4")
_NAME_AND_NUMBER = re.compile(r"(?:([0-9]{4})[ /-]*)?(q[1-4]|[^0-9]+?)[ ,/'’-]*([0-9]{1,2}|[0-9]{4})?")


def in_order(merged: MergedPieces, name: str) -> tuple[str, ...]:
    """As the spec orders them, then as the file does, then by what they mean, or else by their text."""
    plan = merged.plan
    field = plan.recipe.fields[name]
    first = [*plan.orders.get(field, ())]
    texts = sorted(merged.vocabularies[Slot("label", name)].texts(), key=sort_key)
    if name in plan.slicing:
        first += _stored_order(merged, field)
        date_format = plan.recipe.readings[field.side].date_format
        texts = _by_date(texts, date_format) or _by_lower_bound(texts) or in_calendar_order(texts)
    ranks = {label: rank for rank, label in reversed(list(enumerate(first)))}
    return tuple(sorted(texts, key=lambda label: ranks.get(label, len(first))))


def _stored_order(merged: MergedPieces, field: Field) -> list[str]:
    """That of an ordered category, also under another name or other labels."""
    recipe = merged.plan.recipe
    if isinstance(source := recipe.derived.get(field), Column):
        labels = _stored_order(merged, recipe.fields[source.name])
    else:
        labels = [
            label
            for each in merged.readers[field.side].inputs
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


def in_calendar_order(labels: Sequence[str]) -> list[str]:
    """If most labels are months, quarters or weekdays, those come first, in the order of time.

    >>> in_calendar_order(["Apr", "Feb", "unknown"]), in_calendar_order(["Feb-26", "Nov-25"])
    (['Feb', 'Apr', 'unknown'], ['Nov-25', 'Feb-26'])
    """
    parsed = {label: _NAME_AND_NUMBER.fullmatch(label.casefold().replace(".", "")) for label in labels}
    for ranks in (_MONTHS, _WEEKDAYS, _QUARTERS):
        known = {
            label: (int(found[1] or found[3] or 0), ranks[found[2]])
            for label, found in parsed.items()
            if found and found[2] in ranks
        }
        if 2 * len(known) > len(labels):
            step = -1 if ranks is _MONTHS and _are_days({number for number, _ in known.values()}) else 1
            return sorted(known, key=lambda label: known[label][::step]) + [x for x in labels if x not in known]
    return list(labels)


def _are_days(numbers: set[int]) -> bool:
    """In Jan 26, the number is a year if the column's numbers follow one another, as years do."""
    return max(numbers) <= 31 and (min(numbers) <= 1 or max(numbers) - min(numbers) >= len(numbers))
