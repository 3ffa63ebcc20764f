"""What a scan of one model gives back."""

import msgspec

from crosspin.scan.finding import Finding


class Overflow(msgspec.Struct, frozen=True, kw_only=True):
    """A tensor with finite values that become inf when cast to float16."""

    tensor: str
    kind: str
    dtype: str
    shape: tuple[int, ...]
    count: int
    largest: float  # the greatest finite magnitude
    consumers: tuple[str, ...]
    cause: str = ""
    advice: str = ""

    def describe(self) -> str:
        shape = "x".join(map(str, self.shape)) or "scalar"
        consumers = f", used by {', '.join(self.consumers)}" if self.consumers else ""
        return (
            f"{self.tensor} ({self.kind}, {self.dtype}, {shape}) would overflow in float16: "
            f"{self.count:,} of its values, up to a magnitude of {self.largest:.6g}{consumers}"
        )


class FileScan(msgspec.Struct, frozen=True, kw_only=True):
    path: str
    format: str
    complete: bool
    unread: tuple[str, ...]
    findings: tuple[Finding, ...]
    warnings: tuple[Overflow, ...]
