"""Progress on standard error, and JSON on standard output."""

import contextlib
import sys
from collections.abc import Callable, Iterator

import msgspec

from crosspin.text import printable


def say(text: str) -> None:
    print(printable(text), flush=True)


def tell(text: str) -> None:
    """A remark beside the report: it stays out of `--json`."""
    print(printable(text), file=sys.stderr, flush=True)


def print_json(**fields: object) -> None:
    print(msgspec.json.format(msgspec.json.encode({"schema": 1, **fields})).decode())


@contextlib.contextmanager
def progress(total: int, *, already: int = 0, every: int = 1) -> Iterator[Callable[[str], None]]:
    """A bar on a terminal; in a log, a line for every so many steps."""
    from rich import progress as bars
    from rich.console import Console

    if already and total:
        tell(f"{already:,} cells have their result already; {total:,} to run.")
    console = Console(stderr=True)
    label = bars.TextColumn("{task.description}", markup=False)
    columns = (
        bars.SpinnerColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        label,
    )
    with bars.Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task, done = bar.add_task("working", total=total), 0

        def advance(text: str) -> None:
            nonlocal done
            done += 1
            bar.update(task, advance=1, description=printable(text))
            if not console.is_terminal and total > 1 and done % every == 0:
                tell(f"[{done}/{total}] {text}")

        yield advance
