"""Settles what to read, from the spec and the files' headers alone."""
