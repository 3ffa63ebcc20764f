"""Turn the tensors that a reader yields into findings and warnings."""

import importlib
from collections.abc import Collection
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.scan.causes import ADVICE, OVERFLOW_ADVICE, Causes
from crosspin.scan.finding import Finding
from crosspin.scan.floats import FloatType
from crosspin.scan.result import FileScan, Overflow
from crosspin.scan.storage import InFile, Storage
from crosspin.scan.tally import Tally, tally_all
from crosspin.scan.tensor import Tensor, Unread

MAX_OVERLAP = 4  # how many times over a model's tensors may cover its files


def examine(path: Path, format_name: str) -> FileScan:
    reader = importlib.import_module(f"crosspin.scan.formats.{format_name}")
    items = list(reader.read(path))  # damage shows before any time goes into the weights
    tensors = [item for item in items if isinstance(item, Tensor)]
    unread = tuple(dict.fromkeys(item.what for item in items if isinstance(item, Unread)))
    distinct = dict.fromkeys((tensor.storage, tensor.dtype) for tensor in tensors)
    _check_overlap(distinct)
    tallies, causes = tally_all(distinct), Causes()
    findings, warnings = [], []
    for tensor in tensors:
        counts = tallies[tensor.storage, tensor.dtype]
        if counts.non_finite:
            findings.append(_finding(tensor, counts, causes.of_finding(tensor, counts)))
        if counts.overflowing and tensor.kind != "bound":
            warnings.append(_warning(tensor, counts, causes.of_warning(tensor)))
    return FileScan(
        path=str(path),
        format=format_name,
        complete=not unread,
        unread=unread,
        findings=tuple(findings),
        warnings=tuple(warnings),
    )


def _check_overlap(distinct: Collection[tuple[Storage, FloatType]]) -> None:
    """Tensors may share their data, but ones that only overlap would make a small file take hours."""
    spans = [storage for storage, _ in distinct if isinstance(storage, InFile)]
    available = sum(path.stat().st_size for path in {span.path for span in spans})
    if sum(span.size for span in spans) > MAX_OVERLAP * available:
        raise BadInput(f"damaged: its tensors overlap, and cover its data more than {MAX_OVERLAP} times")


def _finding(tensor: Tensor, counts: Tally, cause: str) -> Finding:
    return Finding(
        tensor=tensor.name,
        kind=tensor.kind,
        dtype=tensor.dtype.name,
        shape=tensor.shape,
        posinf=counts.posinf,
        neginf=counts.neginf,
        nan=counts.nan,
        consumers=tuple(tensor.consumers),
        producer=tensor.producer,
        cause=cause,
        advice=ADVICE.get(cause, ""),
    )


def _warning(tensor: Tensor, counts: Tally, cause: str) -> Overflow:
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
