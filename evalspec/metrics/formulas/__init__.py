"""The kinds of formula that a metric can be, each of which gives values and influence values."""
