"""Evaluates a saved Core ML program with NumPy, because Core ML itself predicts only on macOS."""
