"""Binary and multiclass tasks, and what they share."""
