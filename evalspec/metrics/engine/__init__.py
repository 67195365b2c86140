"""The scored rows, and the passes over them that metrics share."""
