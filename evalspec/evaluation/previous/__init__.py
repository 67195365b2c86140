"""The earlier record that `previous` names."""
