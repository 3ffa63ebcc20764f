"""Finds the release, or the instant, at which an outcome changes."""
