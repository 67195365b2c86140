"""The metrics' declarations, by what they need of a model."""
