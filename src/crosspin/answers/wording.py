"""The sentence that gives a job's verdict, for the command and the site alike."""

from crosspin.answers.pairs.table import IMPORT
from crosspin.results.model import CellResult

USE = "Using these versions together"  # what fails, where a pair of packages imports

_VERBS = {
    "pass": ("works", "work"),
    "error": ("fails", "fail"),
    "crash": ("crashes", "crash"),
    "timeout": ("hangs", "hang"),
    "non-finite": ("gives non-finite numbers (inf or NaN)", "give non-finite numbers (inf or NaN)"),
    "inaccurate": ("gives inaccurate outputs", "give inaccurate outputs"),
    "conflict": ("has conflicting requirements", "have conflicting requirements"),
}


def fails_in_use(cell: CellResult | None) -> bool:
    """Tell whether a run got past its imports before it failed."""
    return cell is not None and cell.ran and not cell.works and cell.stage != "import"


def job_sentence(job: str, status: str, basis: str, is_assumed: bool = False) -> str:
    subject = "Importing" if job == IMPORT else job.replace("this project", "This project")
    likely = "" if basis == "measured" else "likely "
    if basis == "none" or status not in _VERBS:
        return f"There is no verdict on {'importing' if job == IMPORT else job}."
    if status == "conflict" and not is_assumed:
        return f"These versions {likely}conflict."
    if is_assumed:
        return f"If you convert, {job} would {likely}{_VERBS[status][1]}."
    return f"{subject} {likely}{_VERBS[status][0]}."
