"""Each kind of prediction, declared once. Nothing outside this package asks which one it is."""
