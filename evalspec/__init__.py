"""Model evaluations as short text files."""
