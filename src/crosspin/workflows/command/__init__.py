"""What `fix`, `try`, `bisect` and `bounds` share: a user's command, run in copies of an environment."""
