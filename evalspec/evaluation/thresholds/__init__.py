"""`suggest threshold`."""
