"""Which version to try next, given the outcomes so far. Nothing here runs anything."""
