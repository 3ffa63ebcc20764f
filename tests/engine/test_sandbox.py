"""A run changes nothing that outlives it, and sees nothing that another run did: in each sandbox, for each user."""

import hashlib
import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from support.user_environment import make_environment, publish_series
from support.wheels import wheel_of_files
from uv import find_uv_bin

# Root becomes a user with no privileges, who still owns the test's files.
AS_A_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
GIT = "git -c user.name=a -c user.email=a@example.com"


class Machine:
    """A home, a repository with the project in a subfolder, data beside it, and an environment with lib 2.0."""

    def __init__(self, top, options, prefix):
        self.top, self.root, self._options, self._prefix = top, top / "repo" / "project", options, prefix
        for name in ("repo/project/own", "repo/project/sub/own", "repo/other/own", "data/own", "disk/own", "home/own"):
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text("a week of work")
        (top / "home/.cache/tool").mkdir(parents=True)
        (self.root / "linked").symlink_to(top / "disk")
        make_environment(self.root / ".venv", "lib==2.0.0", "large")
        script = f"git init -q; git add -A; {GIT} commit -qm one; echo more >> other/own; {GIT} stash -q"
        subprocess.run(["sh", "-ec", script], cwd=top / "repo", check=True)

    def start(self, command, *arguments):
        line = [
            *self._prefix,
            sys.executable,
            "-m",
            "crosspin",
            command,
            "--json",
            *self._options,
            *map(str, arguments),
        ]
        variables = os.environ | {"HOME": str(self.top / "home")}
        return subprocess.Popen(line, cwd=self.root, env=variables, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL)

    def run(self, command, *arguments):
        return json.loads(self.start(command, *arguments).communicate()[0])

    def tries(self, *words, axis="lib>=1", options=()):
        report = self.run("try", "--all", "--axis", axis, *options, "--", *words)
        assert "cells" in report, report
        return report["cells"]

    def statuses(self, *words, **options):
        return [cell["status"] for cell in self.tries(*words, **options)]

    def state(self):
        """Every byte, mode, time and link of the machine, and every byte of the releases in uv's cache."""
        paths = [Path(folder, name) for folder, folders, files in os.walk(self.top) for name in (*folders, *files)]
        cached = Path(os.environ["UV_CACHE_DIR"]).glob("archive*/*/large.so")
        return {path: (content(path), path.lstat().st_mode, path.lstat().st_mtime_ns) for path in (*paths, *cached)}


def content(path):
    if path.is_symlink():
        return path.readlink()
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


@pytest.fixture(params=["root", "user"])
def machine(request, index, sandbox, tmp_path, monkeypatch):
    is_root = os.geteuid() == 0
    if request.param == "root" and not is_root:
        pytest.skip("needs root")
    for name in [name for name in os.environ if name.startswith(("XDG_", "HF_", "TORCH_"))]:
        monkeypatch.delenv(name)
    publish_series(index, "lib", {"1.0.0": "def work(): return 4", "2.0.0": "def work(): return 5"})
    index.add_wheel(wheel_of_files("large", "1.0", {"large.so": bytes(5_000_000)}))
    return Machine(tmp_path, [f"--sandbox={sandbox}"], AS_A_USER if is_root and request.param == "user" else [])


PLACES = st.sampled_from(
    [
        ".",
        "sub",
        "..",
        "../other",
        "../../data",
        "linked",
        "$HOME",
        "$HOME/.cache/tool",
        "$TOP/data",
        "$TOP/repo/project",
    ]
)
FILES = st.one_of(
    st.builds("{}/{}".format, PLACES, st.sampled_from(["own", "new"])),
    st.sampled_from(["../.git/HEAD", ".venv/pyvenv.cfg", "$SITE/large.so", "$SITE/lib/__init__.py"]),
)
STEPS = st.one_of(
    st.builds(str.format, st.sampled_from(["echo x > {}", "echo x >> {}", "rm -f {}", "truncate -s 1 {}"]), FILES),
    st.builds(str.format, st.sampled_from(["chmod 600 {}", "touch {}", 'python -c \'open("{}", "w")\'']), FILES),
    st.builds(str.format, st.sampled_from(["mv {} {}", "cp {} {}", "ln -f {} {}", "ln -sf {} {}"]), FILES, FILES),
    st.builds(
        str.format, st.sampled_from(["rm -rf {}/*", "mkdir {}/made", "mv {0} {0}.old", "chmod -R a-w {}/"]), PLACES
    ),
    st.sampled_from(
        [f"{GIT} commit -qam two --allow-empty", f"{GIT} stash pop", "git checkout -qb other", "git gc -q"]
    ),
)


@settings(max_examples=2, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.lists(STEPS, min_size=20, max_size=40))
@example(["ln $TOP/data/own hard", "echo x >> hard", "echo x >> $SITE/large.so", "chmod 0 linked/own", "rm -rf ~/own"])
def test_whatever_a_command_does_the_machine_is_the_same_afterwards(machine, steps):
    (site,) = machine.root.glob(".venv/lib/*/site-packages")
    before, script = machine.state(), "\n".join([f"TOP={machine.top} SITE={site}", "python -c pass", *steps, "true"])
    report = machine.run("try", "--axis", "lib==1.0.0", "--", "sh", "-c", script)
    assert machine.state() == before
    assert report["cells"][0]["results"], report


def test_a_script_that_consumes_its_inputs_and_commits_runs_as_it_would_for_real(machine):
    script = f"""if True:
        import glob, os, pathlib, shutil, subprocess, tempfile, lib
        os.rename("sub", "done")
        for name in glob.glob("../../data/*"): shutil.move(name, "done/moved")
        assert open("done/moved").read() == "a week of work"
        open("linked/own", "w").write("trial")
        os.replace(tempfile.mkstemp()[1], "result")
        pathlib.Path("~/.cache/tool/memo").expanduser().open("x")
        open(os.path.dirname(os.path.dirname(lib.__file__)) + "/large.so", "ab").write(b"x")
        subprocess.run({shlex.split(GIT)} + ["stash", "pop"], check=True)
        subprocess.run({shlex.split(GIT)} + ["commit", "-am", "two"], check=True)
        assert lib.work() == 4
    """
    before = machine.state()
    assert machine.statuses("python", "-c", script) == ["pass", "error"]
    assert machine.state() == before


def test_a_write_to_an_absolute_path_is_private_or_is_named_and_no_verdict(machine, sandbox):
    scratch = machine.top / "scratch"
    (machine.root / "run.py").write_text(
        f"import lib, time\ntry: open('{scratch}', 'w').write(str(lib.work()))\nexcept OSError: exit('cannot save')\n"
        f"time.sleep(1); assert open('{scratch}').read() == '4'"
    )
    cells = machine.tries("python", "run.py")
    assert not scratch.exists()
    assert [cell["status"] for cell in cells] == (["pass", "error"] if sandbox == "overlay" else ["unknown"] * 2)
    assert sandbox == "overlay" or "scratch" in cells[0]["reason"]
    scratch.touch()
    assert machine.statuses("python", "run.py", axis="lib<2", options=["--allow-write", scratch]) == ["pass"]
    assert scratch.read_text() == "4"


def test_a_refused_write_that_is_swallowed_or_in_another_program_decides_nothing(machine):
    script = """if True:
        import os, shutil, subprocess, lib
        shutil.rmtree("../../data", ignore_errors=True)
        subprocess.run("cd ../../disk; echo a > new", shell=True, check=True, capture_output=True)
        assert os.path.exists("../../data/own") or lib.work() == 4
    """
    before = machine.state()
    assert machine.statuses("python", "-c", script) == ["pass", "error"]
    assert machine.state() == before


def test_a_worktrees_repository_is_left_as_it_is(machine):
    subprocess.run(["git", "worktree", "add", "-q", "../tree"], cwd=machine.top / "repo", check=True)
    environment, machine.root = machine.root / ".venv", machine.top / "tree"
    before, script = machine.state(), f"python -c 'import lib'; {GIT} stash pop; {GIT} commit -qam two"
    assert machine.statuses("sh", "-ec", script, axis="lib<2", options=["--python", environment]) == ["pass"]
    assert machine.state() == before


def test_shared_memory_keeps_what_it_had_and_nothing_else(machine):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        Path(folder, "staged").write_text("data")
        script = f"python -c pass; mkdir {folder}.new; touch {folder}.new/a; rm -f {folder}/staged"
        assert machine.statuses("sh", "-ec", script, axis="lib<2") in (["pass"], ["unknown"])
        assert (Path(folder, "staged").read_text(), Path(f"{folder}.new").exists()) == ("data", False)


def test_downloaded_models_are_kept_and_none_is_lost(machine):
    hub, blob = machine.top / "home/.cache/huggingface/hub", "models--a--b/blobs/" + "0" * 40
    (hub / "models--old--one/blobs").mkdir(parents=True)
    (hub / "models--old--one/blobs" / ("1" * 40)).write_bytes(bytes(5000))
    script = f"""python -c pass; cd ~/.cache/huggingface; rm -r hub/models--old--one; echo computed > features.arrow
        cd hub; mkdir -p models--a--b/blobs models--a--b/snapshots/{"2" * 40}; echo weights > {blob}
        echo half > {blob[:-1]}1.incomplete; ln -s ../../blobs/{"0" * 40} models--a--b/snapshots/{"2" * 40}/model.bin
        mkdir -p ~/.cache/torch/hub/checkpoints; cd ~/.cache/torch/hub/checkpoints; echo half > computed.pt
        echo all > part; python -c 'import os; os.rename("part", os.path.abspath("net.pth"))' """
    assert machine.statuses("sh", "-ec", script, axis="lib<2") == ["pass"]
    assert [path.name for path in machine.top.glob("home/.cache/torch/hub/checkpoints/*")] == ["net.pth"]
    assert next(hub.glob("*/snapshots/*/model.bin")).read_text() == "weights\n"
    assert len([path for path in hub.parent.rglob("*") if path.is_file()]) == 3


def test_an_output_is_scanned_as_the_run_left_it(machine):
    header = json.dumps({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}}).encode()
    start = len(header).to_bytes(8, "little") + header
    (machine.top / "disk/m.safetensors").write_bytes(start + bytes(4))
    code = f"import lib, struct; open('linked/m.safetensors', 'xb').write({start} + struct.pack('f', "
    code += "(1 if lib.work() == 4 else float('inf'))))"
    options = ["--outputs", "linked/*.safetensors"]
    assert machine.statuses("python", "-c", code, options=options) == ["pass", "non-finite"]
    assert (machine.top / "disk/m.safetensors").read_bytes() == start + bytes(4)


def test_a_command_has_locks_sockets_and_the_environments_tools(machine, tmp_path_factory):
    address = str(tmp_path_factory.mktemp("s") / "s")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen()
        threading.Thread(target=server.accept, daemon=True).start()
        code = f"import lib, multiprocessing as m, socket; m.Value('i'); socket.socket(1).connect('{address}')"
        check = "import lib; assert lib.work() == 4"
        script = f'. .venv/bin/activate; python -c "{code}"; {find_uv_bin()} run python -c "{check}"'
        (machine.root / "run.sh").write_text(script)
        assert machine.statuses("sh", "-e", "run.sh") == ["pass", "error"]


@pytest.mark.parametrize("how", [signal.SIGHUP, signal.SIGKILL])
def test_no_child_outlives_crosspin(machine, how):
    mark = f"600.{os.getpid()}{how}"

    def sleepers():
        return [process for process in psutil.process_iter(["cmdline"]) if process.info["cmdline"] == ["sleep", mark]]

    (machine.root / "run.sh").write_text(f"(setsid sleep {mark} &); sleep {mark}")
    process = machine.start("fix", "--", "sh", "run.sh")
    while len(sleepers()) < 2:
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(how)
    process.communicate()
    assert psutil.wait_procs(sleepers(), timeout=60)[1] == []


def test_a_projects_own_probes_change_nothing_either(machine):
    version = ".".join(map(str, sys.version_info[:2]))
    (machine.root / "matrix").mkdir()
    (machine.root / "matrix/main.toml").write_text(
        f'format = 1\ncutoff = 2025-01-01\npython = "{version}"\nwarm = [["lib"]]\n'
        '[[axes]]\npackage = "lib"\nrange = ">=1"\n[[probes]]\nid = "a"\ntest = "test_a.py"\n'
        '[[probes]]\nid = "b"\ncommand = "python test_a.py"\ncwd = "project"'
    )
    (machine.root / "test_a.py").write_text(
        "import os\ndef test_a():\n    assert open('own').read()\n    open('own', 'w').close()\n"
        "    os.remove('../../data/own')\nif __name__ == '__main__': test_a()"
    )
    before = machine.state()
    assert [cell["status"] for cell in machine.run("run")["cells"]] == ["pass", "pass"]
    shutil.rmtree(machine.root / "reports")
    assert machine.state() | {machine.root: None} == before | {machine.root: None}


@pytest.mark.parametrize(
    "line",
    [
        "python die.py; exit $?",
        "python die.py || exit 1",
        "python die.py | cat",
        f"exec {find_uv_bin()} run python die.py",
        "exec make -s",
        "ulimit -f 99; python -c \"open('big', 'w').write('x' * 999_999)\"",
    ],
)
def test_a_kill_or_a_limit_from_outside_is_unknown_under_any_wrapper(folder, index, crosspin, line):
    index.add("lib", "1.0.0")
    folder.write("die.py", "import os, lib; os.kill(os.getpid(), 9)")
    folder.write("Makefile", "all:\n\tpython die.py")
    assert crosspin("try", "--json", "--axis", "lib", "--", "sh", "-c", line, status=3).statuses == {"lib10": "unknown"}


def test_without_a_sandbox_that_works_nothing_runs_unless_asked(folder, index, crosspin, monkeypatch):
    monkeypatch.setattr("crosspin.engine.sandbox._trial_fault", lambda kind: "forbidden here")
    index.add("lib", "1.0.0")
    command = ("--axis", "lib", "--", "python", "-c", "import lib; open('made', 'w')")
    assert "overlay: forbidden here; copy: forbidden here" in crosspin("try", *command, status=2).err
    assert not (folder.root / "made").exists()
    crosspin("try", "--sandbox=none", *command, status=0)
    assert (folder.root / "made").exists()


def test_a_sandbox_that_lets_a_write_through_fails_its_trial(cache, monkeypatch):
    from crosspin.engine import sandbox

    monkeypatch.setattr("crosspin.engine.sandbox.copy._plan", lambda *_, **__: {})
    assert sandbox._trial_fault.__wrapped__("copy") == "a trial write got through"
