"""What surrounds a run: verify, diff and init."""
