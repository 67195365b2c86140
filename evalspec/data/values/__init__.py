"""Cells as numbers, dates and labels, and the expressions over them."""
