"""Puts the parts together, and checks them against each other."""
