"""A chart is a function that draws on a `Canvas` and returns its plots: none, if the record has nothing for it."""
