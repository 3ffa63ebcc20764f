"""Reads the environments and logs that people have or paste."""
