"""Spec text to a checked Spec."""
