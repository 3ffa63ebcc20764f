"""Searches, each of which says what to try next from the outcomes so far, and the driver that runs them."""
