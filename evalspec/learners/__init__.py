"""Trees, folds and the scikit-learn adapters: arrays in, predictions out."""
