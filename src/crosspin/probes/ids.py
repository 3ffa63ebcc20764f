"""Probe ids, such as `coreml-clip+mask-patch-new` and `coreml-trace:t5@int8+missing-ops+finite-masks`."""

import functools
from typing import NamedTuple


class Export(NamedTuple):
    exporter: str
    architecture: str
    quantizer: str = ""

    @property
    def route(self) -> str:
        """The exporter with its quantizer, as the heading of a table's column."""
        return f"{self.exporter}@{self.quantizer}" if self.quantizer else self.exporter

    def __str__(self) -> str:
        return f"{self.exporter}:{self.architecture}{f'@{self.quantizer}' if self.quantizer else ''}"


class ProbeId(NamedTuple):
    base: str
    workaround: str = ""  # several are joined by `+`

    @property
    def workarounds(self) -> list[str]:
        return split_workarounds(self.workaround)

    @property
    def export(self) -> "Export | None":
        exporter, colon, rest = self.base.partition(":")
        architecture, _, quantizer = rest.partition("@")
        return Export(exporter, architecture if quantizer else rest, quantizer) if colon else None

    def __str__(self) -> str:
        return f"{self.base}+{self.workaround}" if self.workaround else self.base

    def with_workaround(self, workaround: str) -> "ProbeId":
        return ProbeId(self.base, workaround)


def split_workarounds(joined: str) -> list[str]:
    return joined.split("+") if joined else []


def normalize_name(name: str) -> str:
    return name.strip().lower().replace("_", "-")


@functools.cache
def parse_probe_id(text: str) -> ProbeId:
    base, _, workaround = normalize_name(text).partition("+")
    return ProbeId(base, workaround)
