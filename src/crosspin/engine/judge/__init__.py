"""The one judge. It turns what a check logged, and how its process ended, into the check's result."""
