"""A tensor that holds inf or NaN."""

import msgspec


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    tensor: str
    kind: str  # weight, scale, palette, range, activation, ...
    dtype: str
    shape: tuple[int, ...]
    posinf: int
    neginf: int
    nan: int
    consumers: tuple[str, ...]
    producer: str = ""  # the op that makes it, if it is not a constant
    cause: str = ""  # a recognised pattern, such as "attention-mask"
    advice: str = ""
    model: str = ""  # which of a probe's models held it, such as "fp16"

    def describe(self) -> str:
        counts = {"+inf": self.posinf, "-inf": self.neginf, "NaN": self.nan}
        held = ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)
        shape = "x".join(map(str, self.shape)) or "scalar"
        consumers = f", used by {', '.join(self.consumers)}" if self.consumers else ""
        producer = f", made by {self.producer}" if self.producer else ""
        return f"{self.tensor} ({self.kind}, {self.dtype}, {shape}) holds {held}{producer}{consumers}"
