"""Progress on standard error, and reports or JSON on standard output."""

import contextlib
import sys
from collections.abc import Iterator, Sequence

import msgspec

from crosspin.probes.catalogue import workaround_files, workaround_use
from crosspin.probes.ids import split_workarounds
from crosspin.utils.progress import Progress, Update
from crosspin.utils.text import printable


def say(text: str) -> None:
    print(printable(text), flush=True)


def tell(text: str) -> None:
    """A remark beside the report: it stays out of `--json`."""
    print(printable(text), file=sys.stderr, flush=True)


def print_json(**fields: object) -> None:
    print(msgspec.json.format(msgspec.json.encode({"schema": 1, **fields})).decode())


def print_fields(report: object, *names: str) -> None:
    print_json(**{name: getattr(report, name) for name in names})


def fix_lines(
    changes: Sequence[str], command: str, workarounds: Sequence[str], *, is_alternative: bool = False
) -> Iterator[str]:
    """Say what to change, and give the command if any version does."""
    steps = [f"change {', '.join(changes)}" if changes else "keep your versions"]
    steps += [f"use the workaround {' and '.join(workarounds)}, below"] if workarounds else []
    sentence = f"{'or ' if is_alternative else ''}{', and '.join(steps)}"
    yield f"{sentence[0].upper()}{sentence[1:]}{':' if changes else '.'}"
    if changes:
        yield f"  {command}"


def workaround_lines(joined: str) -> Iterator[str]:
    for name in (each for each in split_workarounds(joined) if each in workaround_files()):
        path = workaround_files()[name]
        yield f"\n  {workaround_use(name)}\n"
        yield from (f"    {line}".rstrip() for line in path.read_text(encoding="utf-8").splitlines())


def log(update: Update) -> None:
    """Progress as lines."""
    if not update.total:
        tell(update.message)
    elif update.done and update.total > 1:
        tell(f"[{update.done}/{update.total}] {update.message}")


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """Progress as a bar on a terminal, and as lines elsewhere."""
    if not sys.stderr.isatty():
        yield log
        return
    from rich import progress as bars
    from rich.console import Console

    counts = (bars.MofNCompleteColumn(), bars.TimeElapsedColumn(), bars.TimeRemainingColumn())
    columns = (bars.SpinnerColumn(), *counts, bars.TextColumn("{task.description}", markup=False))
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("working", total=None)

        def show(update: Update) -> None:
            if update.total:
                bar.update(task, completed=update.done, total=update.total, description=printable(update.message))
            else:
                tell(update.message)

        yield show
