import pytest

from crosspin.engine.judge.events import failure
from crosspin.engine.judge.trouble import command_trouble, excused


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ("OSError: 1000000 requested and 4096 written", "unknown"),
        ("OSError: [Errno 122] Disk quota exceeded", "unknown"),
        ("MemoryError: ", "unknown"),
        ("_ArrayMemoryError: Unable to allocate 763. MiB for an array", "unknown"),
        ("_ArrayMemoryError: Unable to allocate 7.28 TiB for an array", "error"),
        ("RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 99000000000 bytes", "error"),
        ("LocalEntryNotFoundError: Cannot find the requested files in the disk cache", "unknown"),
        ("ImportError: cannot import name 'cached_download'", "error"),
    ],
)
def test_which_errors_are_the_machines(error, status):
    assert excused(failure("error", error), 8, disk_full=False).status == status


def test_on_a_full_disk_no_error_counts():
    assert excused(failure("error", "ValueError: truncated"), 8, disk_full=True).status == "unknown"


@pytest.mark.parametrize(
    "body",
    [
        "raise MemoryError",
        "os.kill(os.getpid(), 9)",
        "raise OSError('1000 requested and 0 written')",
        "try: raise OSError(28, 'No space left on device')\n    except OSError: raise ValueError('not saved')",
    ],
    ids=["MemoryError", "killed", "NumPy's full disk", "wrapped"],
)
def test_the_machines_trouble_replaces_no_result_and_is_no_break(own, tmp_path, body):
    switch = tmp_path / "trouble"
    own.result(f"import os\ndef test_one():\n    if not os.path.exists({str(switch)!r}): return\n    {body}")
    own.crosspin("accept", status=0)
    switch.touch()
    assert own.run(status=3)["a"]["status"] == "unknown"
    assert own.crosspin("diff", "--json", status=0).json["changes"] == []


@pytest.mark.parametrize(
    "output",
    ["E   urllib.error.URLError: refused\n" + "a warning\n" * 30, "FAILED test_a.py::test - urllib.error.URLError"],
    ids=["long", "summary"],
)
def test_a_failed_download_is_found_in_pytests_report(output):
    assert "download" in command_trouble(output)
