"""Servers, notebooks, wrappers and commands that hang."""

import json
import socket

import pytest
from support.fixing import fix, targets
from support.user_environment import make_environment, publish_series
from support.wheels import installed_wheels

SERVER = """
    from http.server import BaseHTTPRequestHandler, HTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/predict":
                try:
                    import pipe
                except ImportError:
                    import traceback; traceback.print_exc()
                    return self.send_error(500)
            self.send_response(200)
            self.end_headers()

    HTTPServer(("127.0.0.1", {port}), Handler).serve_forever()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_a_server_passes_once_it_answers_and_the_verdict_says_so(broken, crosspin):
    broken.write("script.py", "\n    import pipe" + SERVER.format(port=0))
    report = fix(crosspin, "--keep", "pipe", status=0)
    assert targets(report) == [{"hub": "0.5.0"}]
    assert report["reason"].endswith("The server answers GET / with 200. Only that was tested.")


def test_a_url_reaches_the_part_of_a_server_that_is_broken(broken, crosspin):
    port = free_port()
    broken.write("script.py", SERVER.format(port=port))
    report = fix(crosspin, "--keep", "pipe", "--url", f"http://127.0.0.1:{port}/predict", status=0)
    assert targets(report) == [{"hub": "0.5.0"}]


def test_a_script_that_opens_a_port_and_goes_on_is_no_server(broken, crosspin):
    script = """
        import http.server, threading, time
        server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        time.sleep(2.5)
        import pipe
    """
    broken.write("script.py", script)
    assert "cached_download" in fix(crosspin, "--max-runs", "1", status=1)["error"]


def test_a_url_of_another_machine_is_refused(broken, crosspin):
    assert "on this machine" in crosspin("fix", "--url", "http://host.invalid/", "--", "python", status=2).err


def test_a_run_that_hangs_fails_and_its_threads_point_at_the_package(folder, index, crosspin, monkeypatch):
    monkeypatch.setattr("crosspin.engine.command_watch.HANG_SECONDS", 1.5)
    stuck = (
        "import threading\ndef connect(): threading.Thread(target=wait).start()\ndef wait(): threading.Event().wait()"
    )
    publish_series(index, "driver", {"1.0.0": "def connect(): ...", "1.1.0": stuck})
    folder.write("script.py", "import driver\ndriver.connect()")
    make_environment(folder.root / ".venv", "driver")
    report = fix(crosspin, status=0)
    assert (targets(report), "It hangs" in report["error"]) == ([{"driver": "1.0.0"}], True)


def test_a_notebook_runs_in_order_with_its_magics_and_installs_nothing(broken, index, crosspin):
    for wheel in installed_wheels("ipython"):
        index.add_wheel(wheel)
    sources = ["%pip install hub==0.5.0\n!pip install hub==0.5.0", "%%time\nx = 1", "assert x\nimport pipe"]
    cells = [{"cell_type": "markdown", "source": "# A"}, *({"cell_type": "code", "source": each} for each in sources)]
    broken.write("My analysis.ipynb", json.dumps({"cells": cells}))
    report = crosspin("fix", "--json", "--keep", "pipe", "My analysis.ipynb", status=0).json
    assert (targets(report), "cached_download" in report["error"]) == ([{"hub": "0.5.0"}], True)


def test_a_file_that_is_no_notebook(broken, crosspin):
    broken.write("empty.ipynb", "{}")
    assert "is no notebook" in crosspin("fix", "empty.ipynb", status=2).err


@pytest.mark.parametrize("words", [["make"], ["uv", "run", "python", "script.py"], ["sh", "-c", "python script.py"]])
def test_a_command_under_a_wrapper(broken, crosspin, words):
    broken.write("Makefile", "all:\n\tpython script.py\n")
    assert targets(crosspin("fix", "--json", "--keep", "pipe", "--", *words, status=0).json) == [{"hub": "0.5.0"}]


def test_the_exception_comes_from_the_process_however_it_is_printed(broken, crosspin):
    hook = "import sys\nsys.excepthook = lambda kind, *_: print('[rank0]: oh no:', kind.__name__, file=sys.stderr)"
    broken.write("script.py", f"{hook}\nimport pipe")
    assert fix(crosspin, "--keep", "pipe", status=0)["reason"].startswith("pipe 1.0.0 uses hub.cached_download")
