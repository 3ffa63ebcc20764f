"""Python imports this file at start-up, so it applies to every Python process of a cell, a probe's children too."""

import os

from crosspin.cell import bytecode, offline, reads

bytecode.share()
offline.forbid_network()
if reads.VARIABLE in os.environ:
    reads.track(os.environ[reads.VARIABLE])
