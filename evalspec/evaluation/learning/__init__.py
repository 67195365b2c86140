"""Fits a spec's learners, validates them, and explains any model's errors."""
