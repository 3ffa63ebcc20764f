"""The real hub client against a hub on loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

USED = [
    "model_index.json",
    "text_encoder/model-00001-of-00002.safetensors",
    "text_encoder/model.safetensors.index.json",
    "tokenizer/merges.txt",
    "unet/diffusion_pytorch_model.safetensors",
]
UNUSED = [
    "v1-5-pruned.safetensors",
    "onnx/model.safetensors",
    "text_encoder/model.fp16-00001-of-00002.safetensors",
    "unet/diffusion_pytorch_model.bin",
    "unet/diffusion_pytorch_model.fp16.safetensors",
    "unet/diffusion_pytorch_model.non_ema.safetensors",
]
# The client reads its variables at import, so it gets a process of its own.
FETCH = """
from concurrent.futures import ThreadPoolExecutor
from crosspin.errors import CrosspinError
from crosspin.engine.real_models import model_folder
try:
    print(*set(ThreadPoolExecutor().map(model_folder, ["some/model"] * 3)), sep="\\n")
except CrosspinError as error:
    print(type(error).__name__)
"""


class Hub(BaseHTTPRequestHandler):
    """Its main branch moves each time that it is asked for."""

    def do_GET(self):
        status, headers = self.server.fault or (200, {})
        files = [*USED, *UNUSED]
        if "/resolve/" in self.path:
            body = self.path
            headers = {"ETag": hashlib.sha1(body.encode()).hexdigest(), "X-Repo-Commit": self.path.split("/")[4]}
        elif "/tree/" in self.path:
            body = [{"type": "file", "path": name, "size": 1, "oid": "0" * 40} for name in files]
        else:
            self.server.commits += 1
            siblings = [{"rfilename": name} for name in files]
            body = {"id": "some/model", "sha": f"{self.server.commits:040}", "siblings": siblings}
        content = b"x" if "/resolve/" in self.path else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def fetch(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.commits = 0
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    variables |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
    variables |= {"HF_HUB_DISABLE_TELEMETRY": "1", "NO_PROXY": "127.0.0.1"}

    def run(fault=None):
        server.fault = fault
        done = subprocess.run([sys.executable, "-c", FETCH], env=variables, capture_output=True, text=True, check=True)
        return done.stdout.splitlines()

    yield run
    server.shutdown()
    server.server_close()


def test_one_revision_and_only_the_weights_that_are_used(fetch):
    (folder,) = map(Path, fetch())
    assert folder.name == f"{1:040}"
    assert sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()) == USED


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ((401, {"X-Error-Code": "RepoNotFound"}), "Unavailable"),
        ((403, {"X-Error-Code": "GatedRepo"}), "Unavailable"),
        ((404, {}), "Unavailable"),
        ((503, {}), "Unavailable"),
        ((404, {"X-Error-Code": "RepoNotFound"}), "BadInput"),
    ],
)
def test_only_a_model_that_the_hub_says_it_lacks_is_bad_input(fetch, fault, error):
    assert fetch(fault) == [error]
