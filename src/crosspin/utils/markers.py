"""The part of a project's own page that `crosspin report` keeps up to date."""

import re

START, END = "<!-- crosspin:table -->", "<!-- /crosspin:table -->"
BLOCK = re.compile(rf"(?ms)^{START}[ \t]*\r?$.*?^{END}[ \t]*(?=\r?$)".encode())
