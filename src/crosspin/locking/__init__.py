"""From what a cell asks for to exact versions and hashes."""
