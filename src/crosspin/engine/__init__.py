"""The engine: versions and a check go in, the check runs in a sandbox, and an outcome comes out."""
