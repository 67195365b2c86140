"""What the data is refused for, and what it earns a finding for."""
