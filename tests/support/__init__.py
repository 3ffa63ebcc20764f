"""A package index on loopback, small projects, and a way to run crosspin on them. conftest.py has the fixtures."""
