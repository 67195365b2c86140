"""Slices of the rows, and what is measured across them: fairness and stability."""
