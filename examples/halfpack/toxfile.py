"""Gives tox.ini the URL of the crosspin checkout that this example is in."""

import os
from pathlib import Path

os.environ["CROSSPIN_CHECKOUT"] = Path(__file__).resolve().parents[2].as_uri()
