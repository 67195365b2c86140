"""Finds, opens and fingerprints the files that a spec names."""
