"""Built-in probes. The host reads the literals `TOOLCHAIN` and `PROBES` of each module without importing it."""
