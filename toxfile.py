"""Gives tox.ini this checkout's URL. tox cannot escape a path, and a requirement's URL may hold no space."""

import os
from pathlib import Path

os.environ["CROSSPIN_CHECKOUT"] = Path(__file__).resolve().parent.as_uri()
