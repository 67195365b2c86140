"""Writes a run's files, and opens them again."""
