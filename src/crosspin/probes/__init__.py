"""What the host knows of the built-in probes and their libraries, as data. The probes themselves are in `cell`."""
