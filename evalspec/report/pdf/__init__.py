"""The page as PDF/A."""
