"""Probe ids, such as `coreml-clip` and `coreml-clip+mask-patch-new`."""

import functools
from typing import NamedTuple


class ProbeId(NamedTuple):
    base: str
    workaround: str = ""

    def __str__(self) -> str:
        return f"{self.base}+{self.workaround}" if self.workaround else self.base

    def with_workaround(self, workaround: str) -> "ProbeId":
        return ProbeId(self.base, workaround)


def normalize_name(name: str) -> str:
    return name.strip().lower().replace("_", "-")


@functools.cache
def parse_probe_id(text: str) -> ProbeId:
    base, _, workaround = normalize_name(text).partition("+")
    return ProbeId(base, workaround)
