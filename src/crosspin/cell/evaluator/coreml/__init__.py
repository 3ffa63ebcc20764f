"""The emulator: computes the ops of a Core ML program with NumPy, because Core ML itself predicts only on macOS."""
