"""What a log says by itself, where no recorded failure matches it."""

import re
from dataclasses import dataclass

from crosspin.answers.pasted.frames import package_of_module, read_frames
from crosspin.answers.pasted.text import tidy

_NAMED_MODULE = re.compile(r"(?:from|[Mm]odule|named) ['\"`](\w{1,60})[\w.]{0,200}['\"`]")
_SCRIPT = re.compile(r'File "(?![^"]*(?:-packages|/lib/python))(?:[^"]{0,300}[/\\])?(\w[\w.-]{0,100}\.py)", line')


@dataclass(frozen=True)
class Lead:
    packages: list[str]  # up to two, that meet where it failed
    command: str


def lead_of(text: str) -> Lead:
    text = tidy(text)
    frames = read_frames(text)
    raisers = [package_of_module(re.split(r"[/.]", each)[0]) for each in frames.raising_files[:1] if each]
    named = [package_of_module(each) for each in _NAMED_MODULE.findall(text)[:1]]
    script = _SCRIPT.search(text)
    packages = list(dict.fromkeys([*raisers, *named, *frames.packages]))[:2]
    return Lead(packages, f"crosspin fix -- python {script[1] if script else 'YOUR_SCRIPT.py'}")
