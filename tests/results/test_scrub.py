from pathlib import Path

import pytest

from crosspin.utils.text import scrub

PROJECT = Path("/srv/project")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("/srv/project/matrix/probes.py:3: in test", "matrix/probes.py:3: in test"),
        ("../../../srv/project/matrix/probes.py:3: in test", "matrix/probes.py:3: in test"),
        ("no name 'x' (/srv/project/env/lib/python3.11/site-packages/a/b.py)", "no name 'x' (a/b.py)"),
        ("../../home/me/cache/env/lib/python3.11/site-packages/a/b.py:3: in f", "a/b.py:3: in f"),
        ("cannot open ../data/model.onnx", "cannot open ../data/model.onnx"),
        ("failed to fetch https://me:secret@index.example/simple/", "failed to fetch <url>"),
    ],
)
def test_a_stored_message_keeps_nothing_of_this_machine(text, kept):
    assert scrub(text, [PROJECT]) == kept
