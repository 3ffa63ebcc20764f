"""What a scan of one model gives back."""

from typing import Literal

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


class RunFinding(Finding, frozen=True, kw_only=True):
    """An op's result that is inf or NaN, or too large for float16. The counts are those after rounding to `dtype`."""

    module: str  # the path of the op's module, where the file tells
    largest: float  # the greatest finite magnitude, before rounding


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """What happens to a model's values in float16. Errors are shares of the largest output in float32."""

    first: RunFinding | None = None
    findings: tuple[RunFinding, ...] = ()
    harmless: bool = False  # whether the outputs are still those of float32
    keep_fp32: tuple[str, ...] = ()
    precision: Literal["converted", "stored", "quantized", ""] = ""  # "" if the model could not be run
    error: float | None = None  # None if an output is not finite
    error_with_keep_fp32: float | None = None
    not_run: tuple[str, ...] = ()

    @property
    def first_in_float32(self) -> RunFinding | None:
        """The first activation that is not finite with no rounding at all. It stops a quantizer that calibrates."""
        return next((finding for finding in self.findings if finding.cause == "non-finite-in-float32"), None)

    @property
    def failed(self) -> bool:
        return bool(self.precision) and (self.first_in_float32 is not None or not self.harmless)


class FileScan(msgspec.Struct, frozen=True, kw_only=True):
    path: str
    format: str
    complete: bool
    unread: tuple[str, ...]
    findings: tuple[Finding, ...]
    warnings: tuple[Overflow, ...]
    run: Run | None = None
