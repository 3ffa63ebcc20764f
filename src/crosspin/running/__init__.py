"""From a lock to an environment, its probes, and their results."""
