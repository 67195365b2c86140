"""The grammar of the `.eval` language, and highlighting for editors."""
