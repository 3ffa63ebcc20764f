"""Core ML helpers that the probes share."""
