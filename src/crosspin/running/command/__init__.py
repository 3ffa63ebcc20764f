"""Runs a user's own command in copies of their environment and of their folder."""
