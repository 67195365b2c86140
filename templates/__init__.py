"""Pages, chart macros, styles, fonts and translations of the report."""
