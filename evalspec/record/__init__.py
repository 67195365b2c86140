"""The record of a run: what `results.json` holds."""
