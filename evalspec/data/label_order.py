"""The order in which a column's labels are shown."""

from evalspec.data.dates import dates_of
from evalspec.data.gathering import Gathered
from evalspec.data.plan import Slot
from evalspec.language.labels import sort_key
from evalspec.language.spec import Reading


def in_order(gathered: Gathered, name: str) -> tuple[str, ...]:
    """As the spec orders them, then dates by time, or else by their text."""
    plan = gathered.plan
    field = plan.recipe.fields[name]
    first = plan.orders.get(field, ())
    ranks = {label: rank for rank, label in reversed(list(enumerate(first)))}
    vocabulary, reading = gathered.vocabularies[Slot("label", name)], plan.recipe.readings[field.side]
    texts = sorted(vocabulary.texts(), key=sort_key)
    if reading.date_format and name in plan.slicing:
        seconds, not_dates = dates_of(vocabulary.names, Reading(date_format=reading.date_format))
        if not_dates is None:
            texts.sort(key=dict(zip(vocabulary.texts(), seconds.tolist(), strict=True)).__getitem__)
    return tuple(sorted(texts, key=lambda label: ranks.get(label, len(first))))
