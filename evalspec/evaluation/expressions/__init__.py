"""Metric expressions, with their intervals."""
