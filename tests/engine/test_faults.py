import json
import os
import random
import resource
import signal
import time

import psutil
import pytest

MATRIX, PROBES = "matrix/sample.toml", "probes/test_sample.py"
TRUTH = {"enc10-pipe10": "pass", "enc11-pipe10": "error", "enc11-pipe20": "pass", "enc12-pipe20": "non-finite"}


def stored(project):
    results = (json.loads(path.read_text())["result"] for path in project.root.glob("reports/latest/*/*.json"))
    return {result["name"]: result for result in results}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def cell_processes(cache):
    """All that a cell starts runs in its work folder."""
    return [each for each in psutil.process_iter(["cwd"]) if str(cache) in (each.info["cwd"] or "")]


def run_with_probe(project, crosspin, body, settings=""):
    """Replaces the first probe, and checks that the second still runs."""
    project.append(
        PROBES, f"def test_assemble(probe):\n    import os, sys, time\n    probe.stage('trace')\n    {body}\n"
    )
    project.edit(MATRIX, 'id = "assemble"', f'id = "assemble"\n{settings}')
    first, second, _ = crosspin("run", "enc11-pipe20", "--json").cells["enc11-pipe20"]["results"]
    assert second["status"] == "pass"
    return first


def test_a_segfault_keeps_its_stage_and_last_words(project, crosspin):
    result = run_with_probe(project, crosspin, "print('error: illegal scale'); os.kill(os.getpid(), 11)")
    assert (result["status"], result["stage"], result["signal"]) == ("crash", "trace", "SIGSEGV")
    assert "illegal scale" in result["output"]


def test_a_hang_is_a_timeout(project, crosspin):
    result = run_with_probe(project, crosspin, "time.sleep(600)", "timeout = 5")
    assert (result["status"], result["stage"]) == ("timeout", "trace")


def test_a_probe_that_exhausts_memory_is_stopped(project, crosspin):
    project.edit(MATRIX, "format = 1", "format = 1\nmemory-gb = 0.3")
    result = run_with_probe(project, crosspin, "held = b'x' * 500_000_000; time.sleep(600)")
    assert (result["status"], result["error"][:13]) == ("crash", "Out of memory")


def test_a_flood_of_output_is_cut_to_its_tail(project, crosspin):
    result = run_with_probe(project, crosspin, "[print('x' * 10**6) for _ in range(200)]; os.abort()")
    assert result["status"] == "crash"
    assert len(json.dumps(result)) < 20_000


def test_children_that_a_probe_leaves_are_killed(project, crosspin, cache):
    body = "import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True)"
    assert run_with_probe(project, crosspin, body)["status"] == "pass"
    wait_until(lambda: not cell_processes(cache))


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs /dev/full")
def test_a_full_disk_in_a_probe_is_unknown(project, crosspin):
    assert run_with_probe(project, crosspin, "open('/dev/full', 'wb', 0).write(b'x')")["status"] == "unknown"


def test_a_disk_that_takes_no_more_gives_no_verdict_and_loses_none(project, crosspin, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would leave cut-off .pyc files to the other tests
    crosspin("run", "enc11-pipe20", status=0)
    before = project.snapshot("reports")
    process = crosspin.start(
        "run", "enc11-pipe20", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    )
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 3
    assert project.snapshot("reports") == before
    crosspin("run", "enc11-pipe20", status=0)


@pytest.mark.parametrize(("how", "seed"), [(signal.SIGINT, 1), (signal.SIGKILL, 0), (signal.SIGKILL, 1)])
def test_an_interrupted_run_loses_nothing_and_resumes(project, crosspin, cache, tmp_path, how, seed):
    gate = tmp_path / "gate"
    waits = f"import encoder, os, time\n    while encoder.__version__ > '1.2' and not os.path.exists({str(gate)!r}):"
    project.edit(PROBES, "import encoder\n    import pipeline", f"{waits} time.sleep(0.05)\n    import pipeline")
    process = crosspin.start("run", *TRUTH, "-j1")
    wait_until(lambda: len(stored(project)) >= seed and any((cache / "work").glob("*")))
    time.sleep(random.Random(seed + how).uniform(0, 0.8))
    os.killpg(process.pid, how)
    assert "Traceback" not in process.communicate()[1]
    finished = stored(project)
    assert {name: result["status"] for name, result in finished.items()}.items() < TRUTH.items()
    assert len(finished) >= seed
    wait_until(lambda: not cell_processes(cache))

    gate.touch()
    run = crosspin("run", *TRUTH, "-j1", "--json")
    assert run.statuses == TRUTH
    assert all(run.cells[name] == result for name, result in finished.items())
    assert not list((cache / "work").glob("w*"))


@pytest.mark.parametrize("fault", [503, 404, 401, "empty", "hang", "offline"])
@pytest.mark.parametrize("is_locked", [True, False])
def test_an_outage_is_unknown_and_leaves_the_accepted_results(
    project, crosspin, index, monkeypatch, tmp_path, fault, is_locked
):
    if is_locked:
        crosspin("lock", status=0)
    project.write("reports/accepted/linux-x86_64/sample.jsonl", '{"format":1}\n')
    before = project.snapshot("reports/accepted")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cold"))
    monkeypatch.setenv("UV_HTTP_TIMEOUT", "1")
    if fault == "offline":
        monkeypatch.setenv("UV_OFFLINE", "1")
    else:
        index.fail(fault)
    name = "enc11-pipe20" if is_locked else "enc1.1.0-pipe2.0.0"
    assert crosspin("run", name, "--json", status=3).statuses == {name: "unknown"}
    crosspin("accept")
    assert project.snapshot("reports/accepted") == before


@pytest.mark.parametrize("after", [1, 6])
def test_an_index_that_fails_halfway_gives_no_false_verdict(project, crosspin, index, after):
    crosspin("lock", status=0)
    index.fail(404, after=after)
    statuses = crosspin("run", *TRUTH, "--json").statuses
    assert all(status in ("unknown", TRUTH[name]) for name, status in statuses.items())
    index.restore()
    assert crosspin("run", *TRUTH, "--json").statuses == TRUTH


def test_a_hash_that_does_not_match_is_never_installed(project, crosspin, index, monkeypatch, tmp_path):
    crosspin("lock", status=0)
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cold"))
    index.tamper("encoder", "1.1.0")
    cell = crosspin("run", "enc11-pipe20", "--json", status=3).cells["enc11-pipe20"]
    assert (cell["status"], cell["results"]) == ("unknown", [])
    assert "Hash mismatch" in cell["reason"]
    index.restore()
    crosspin("run", "enc11-pipe20", status=0)


def test_two_runs_at_once_share_the_cache_and_the_results(project, crosspin):
    processes = [crosspin.start("run", *TRUTH, "--json") for _ in range(2)]
    for process in processes:
        assert {cell["name"]: cell["status"] for cell in json.loads(process.communicate()[0])["cells"]} == TRUTH
    assert {name: result["status"] for name, result in stored(project).items()} == TRUTH


def test_damaged_and_newer_result_files(project, crosspin):
    crosspin("run", "enc11-pipe20", status=0)
    (latest,) = project.root.glob("reports/latest/*/*.json")
    latest.write_bytes(latest.read_bytes()[:100])
    assert "counts as not run" in crosspin("diff", status=0).err
    crosspin("run", "enc11-pipe20", status=0)
    crosspin("accept", status=0)
    (accepted,) = project.root.glob("reports/accepted/*/*.jsonl")
    accepted.write_text(accepted.read_text().replace('{"format":1}', '{"format":2}'))
    before = accepted.read_bytes()
    assert "has format 2, but this crosspin reads up to 1" in crosspin("accept", status=2).err
    assert accepted.read_bytes() == before
