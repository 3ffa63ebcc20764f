"""Reads a failed command's output for evidence of which package is to blame, and of which release would do."""
