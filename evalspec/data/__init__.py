"""Files to typed, checked columns. The only user of Arrow."""
