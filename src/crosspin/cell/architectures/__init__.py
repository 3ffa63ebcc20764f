"""Builds the model that an export probe converts: a tiny one of any architecture, or one with real weights."""
