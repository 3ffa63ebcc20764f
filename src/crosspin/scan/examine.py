"""Turn the tensors that a reader yields into findings and warnings."""

import importlib
from pathlib import Path

from crosspin.finding import Finding
from crosspin.scan.causes import ADVICE, OVERFLOW_ADVICE, cause_of, is_triangular
from crosspin.scan.result import FileScan, Overflow
from crosspin.scan.tally import Tally, tally
from crosspin.scan.tensor import Tensor, Unread


def examine(path: Path, format_name: str) -> FileScan:
    reader = importlib.import_module(f"crosspin.scan.formats.{format_name}")
    findings, warnings, unread = [], [], []
    for item in reader.read(path):
        if isinstance(item, Unread):
            unread.append(item.what)
            continue
        counts = tally(item.storage.chunks(item.dtype), item.dtype)
        if counts.non_finite:
            findings.append(_finding(item, counts))
        if counts.overflowing and item.kind != "bound":
            warnings.append(_warning(item, counts))
    return FileScan(
        path=str(path),
        format=format_name,
        complete=not unread,
        unread=tuple(dict.fromkeys(unread)),
        findings=tuple(findings),
        warnings=tuple(warnings),
    )


def _finding(tensor: Tensor, counts: Tally) -> Finding:
    cause = cause_of(tensor, counts)
    return Finding(
        tensor=tensor.name,
        kind=tensor.kind,
        dtype=tensor.dtype.name,
        shape=tensor.shape,
        posinf=counts.posinf,
        neginf=counts.neginf,
        nan=counts.nan,
        consumers=tuple(tensor.consumers),
        cause=cause,
        advice=ADVICE.get(cause, ""),
    )


def _warning(tensor: Tensor, counts: Tally) -> Overflow:
    cause = "attention-mask" if tensor.dtype.overflow and is_triangular(tensor, tensor.dtype.overflow) else ""
    return Overflow(
        tensor=tensor.name,
        kind=tensor.kind,
        dtype=tensor.dtype.name,
        shape=tensor.shape,
        count=counts.overflowing,
        largest=counts.largest,
        consumers=tuple(tensor.consumers),
        cause=cause,
        advice=ADVICE.get(cause, OVERFLOW_ADVICE),
    )
