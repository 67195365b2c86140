"""Declarations, formulas and intervals: arrays in, estimates out."""
