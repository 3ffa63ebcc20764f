"""Matrix files: their keys, reading and checking them, and the names of their cells."""
