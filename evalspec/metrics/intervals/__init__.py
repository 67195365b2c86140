"""From influence values to intervals."""
