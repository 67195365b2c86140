"""What `diff` compares, and how it judges a difference."""
