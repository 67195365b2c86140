"""The names of months and weekdays, in English and Thai, whatever the machine's locale."""

import re
from collections.abc import Sequence


def _ranks(*spellings: str) -> dict[str, int]:
    return {name: rank for names in spellings for rank, name in enumerate(names.split())}


# In lower case, and without full stops.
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
