"""The outputs in plain words: the terminal, Markdown, JUnit and CI annotations."""
