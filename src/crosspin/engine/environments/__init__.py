"""The environments that checks run in: one made from a lock, or the user's own with some packages changed."""
