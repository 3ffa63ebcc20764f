"""Python imports this file at start-up, so it applies to every Python process of a cell, a probe's children too."""

from crosspin.cell import bytecode, offline, reads

bytecode.share()
offline.forbid_network()
reads.track()
