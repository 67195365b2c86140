"""A piece of a file is read, joined and converted; the pieces are then merged and assembled into blocks."""
