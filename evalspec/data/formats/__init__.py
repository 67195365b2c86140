"""One reader for each kind of file. Each ends in Arrow columns that nothing has interpreted yet."""
