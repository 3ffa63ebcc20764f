"""Tiny seeded models that probes share."""
