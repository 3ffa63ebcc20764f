import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import time

import pytest
from support.user_environment import publish_series

MATRIX = "matrix/sample.toml"


@pytest.fixture
def alone(project, crosspin):
    """The outcomes of one process."""
    crosspin("lock", status=0)
    statuses = crosspin("run", "--no-search", "--json").statuses
    shutil.rmtree(project.root / "reports")
    return statuses


def test_three_merged_shards_agree_with_one_process(project, crosspin, alone, tmp_path):
    for number in (1, 2, 3):
        crosspin("run", "--no-search", f"--shard={number}/3")
        shutil.move(project.root / "reports/latest/shards", tmp_path / "arrived" / str(number))
        shutil.rmtree(project.root / "reports")
    assert crosspin("merge", tmp_path / "arrived/1", "--json", status=3).json["missing"] == ["2/3", "3/3"]
    crosspin("merge", tmp_path / "arrived", status=0)
    crosspin("accept", status=0)
    assert crosspin("list", "--json").statuses == alone


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("2025-01-01", "2025-01-02", "has the cutoff 2025-01-01"), ("==1.0.0", ">=1", "comes from another matrix")],
)
def test_merge_refuses_another_matrix_or_cutoff(project, crosspin, tmp_path, old, new, message):
    (tmp_path / "shard.json").write_text(crosspin("run", "enc11-pipe20", "--json").out)
    shutil.rmtree(project.root / "reports")
    project.edit(MATRIX, old, new)
    assert message in crosspin("merge", tmp_path / "shard.json", status=2).err
    assert not project.snapshot("reports")


def test_merge_refuses_a_name_that_is_a_path(project, crosspin, tmp_path):
    bundle = crosspin("run", "enc11-pipe20", "--json").json
    bundle["cells"][0]["name"] = "../../outside"
    (tmp_path / "shard.json").write_text(json.dumps(bundle))
    crosspin("merge", tmp_path / "shard.json", status=2)
    assert not (project.root / "reports/outside.json").exists()


@pytest.fixture
def cluster(tmp_path, crosspin):
    """A scheduler and two workers on loopback, each with a cache of its own."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    common = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]

    def start(number, *arguments):
        variables = os.environ | {"CROSSPIN_CACHE": str(tmp_path / f"cache{number}")}
        command = [sys.executable, "-m", "dask", *arguments, *common]
        return subprocess.Popen(command, cwd=tmp_path, env=variables, stderr=subprocess.DEVNULL)

    processes = [start(0, "scheduler", f"--port={port}")]
    processes += [start(number, "worker", address, "--nthreads=1", "--no-nanny") for number in (1, 2)]
    yield address, processes[1:]
    for process in processes:
        process.kill()
        process.wait()


def test_dask_agrees_although_a_worker_is_killed(project, crosspin, alone, cluster, tmp_path):
    import distributed

    address, workers = cluster
    with distributed.Client(address, timeout=120) as client:
        client.wait_for_workers(2, timeout=120)
    process = crosspin.start("run", "--no-search", "--json", f"--scheduler={address}")
    while not any(tmp_path.glob("cache1/work/w*/env")):
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    (project.root / "probes").rename(tmp_path / "moved")  # the workers have only what they were sent
    workers[0].send_signal(signal.SIGKILL)
    out, err = process.communicate()
    assert {cell["name"]: cell["status"] for cell in json.loads(out or err)["cells"]} == alone
    assert not any(tmp_path.glob("cache2/work/w*"))


def test_a_sweep_has_the_same_outcomes_on_dask_and_on_shards(folder, index, crosspin, cluster, tmp_path):
    publish_series(index, "alpha", {f"1.{minor}.0": "" if minor == 5 else "raise OSError('old')" for minor in range(6)})
    folder.write("test_it.py", "def test_it(): import alpha")
    folder.write(
        "matrix/main.toml",
        f"""
        format = 1
        cutoff = 2025-06-01
        python = "{sysconfig.get_python_version()}"
        sweep = "boundaries"
        axes = [{{package = "alpha", range = ">=1"}}]
        probes = [{{id = "import", test = "test_it.py"}}]
        """,
    )
    crosspin("lock", status=0)

    def swept(*options):
        cells = crosspin("run", "--json", *options, status=1).cells
        shutil.rmtree(folder.root / "reports")
        return {name: (cell["status"], cell["basis"]) for name, cell in cells.items()}

    alone = swept()
    assert set(alone.values()) == {("error", "inferred"), ("error", "measured"), ("pass", "measured")}
    assert swept(f"--scheduler={cluster[0]}") == alone
    shards = swept("--shard=1/2") | swept("--shard=2/2")
    assert shards == {name: (status, "measured") for name, (status, _) in alone.items()}
