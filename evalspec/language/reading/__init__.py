"""Statements to the parts of a Spec, each checked by itself."""
