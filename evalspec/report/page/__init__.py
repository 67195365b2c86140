"""The page that HTML and PDF share: its elements, type and templates."""
