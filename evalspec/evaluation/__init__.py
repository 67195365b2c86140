"""The interpreter: a Spec and a Table to Results."""
