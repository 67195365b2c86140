"""Results to files. Computes geometry, never statistics."""
