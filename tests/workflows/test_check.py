"""These ask `small_table`, a few cells of a real run of the Core ML tables, with nothing from the index."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.results import cell, probe

from crosspin.answers import result_sets
from crosspin.results.store import Store
from crosspin.workflows import check as workflow

TOOLCHAIN = "torch==2.7.1 coremltools==9.0 numpy==2.3.5"
WORKING = f"transformers==5.0.0 diffusers==0.36.0 {TOOLCHAIN}"


@pytest.fixture
def check(crosspin, folder, index, monkeypatch):
    monkeypatch.setattr(workflow, "current_platform", lambda: "linux-x86_64")
    monkeypatch.setattr(result_sets, "SHIPPED", Path(__file__).with_name("small_table"))

    def ask(pins, *options, status):
        folder.write("freeze.txt", pins.replace(" ", "\n"))
        return crosspin("check", "freeze.txt", *options, status=status)

    return ask


def test_the_original_report_gets_the_clash_and_pins_that_were_measured(check, index):
    pins = "transformers==4.34.1 diffusers==0.29.0 huggingface-hub==0.17.3"
    answer = check(pins, "--json", status=1).json
    assert (answer["status"], answer["basis"]) == ("conflict", "measured")
    assert "tokenizers" in answer["reason"]
    assert answer["suggestion"]["changes"] == [
        "transformers 4.34.1 -> 4.35.2",
        "diffusers 0.29.0 -> 0.29.2",
        "huggingface-hub 0.17.3 -> what these need",
    ]
    suggested = " ".join(f"{name}=={version}" for name, version in answer["suggestion"]["pins"].items())
    (workaround,) = answer["suggestion"]["workarounds"]
    assert check(suggested, f"--probe=coreml-clip+{workaround}", "--json", status=0).json["basis"] == "measured"
    assert "def finite_causal_mask" in check(pins, status=1).out
    kept = check(pins, "--keep=diffusers", "--keep=transformers", "--json", status=1).json
    assert kept["suggestion"] is None
    assert not index.requests


def test_only_a_measured_pass_reads_works(check):
    assert ": works (measured)" in check(WORKING, status=0).out
    for pins, untested in [
        (WORKING.replace("0.36.0", "0.36.9"), "diffusers 0.36.9 (measured: the patch release 0.36.0)"),
        (WORKING.replace("2.7.1", "2.6.0"), "torch 2.6.0 (measured: 2.7.1)"),
        (f"{WORKING} peft==0.18.0", "peft 0.18.0 (measured: without it)"),
        (f"{WORKING} Platform:macOS-15-arm64", "macos-arm64 (measured: linux-x86_64)"),
    ]:
        out = check(pins, status=3).out
        assert ": likely works, not measured" in out
        assert untested in out


@pytest.mark.parametrize(
    "pins",
    [
        "transformers==9.0.0 diffusers==0.36.0",
        "transformers==5.0.0 diffusers==0.36.0 torch==2.2.2 coremltools==7.2 numpy==1.26.4",
        WORKING.replace("2.3.5", "2.4.6"),
        WORKING.replace("2.7.1", "2.8.0"),
    ],
)
def test_without_a_basis_it_gives_the_command_that_finds_out(check, pins):
    answer = check(pins, "--json", status=3).json
    assert (answer["status"], answer["basis"]) == ("unknown", "none")
    assert answer["command"].startswith(f"crosspin run --pin {pins.split()[0]}")


def test_a_hub_outside_the_declared_bounds_is_a_clash(check):
    answer = check(f"{WORKING} huggingface-hub==0.36.0", "--json", status=1).json
    assert (answer["status"], answer["basis"]) == ("conflict", "measured")
    assert "transformers 5.0.0 needs huggingface-hub" in answer["reason"]


def test_the_hub_decides_for_an_old_diffusers(check):
    pins = "transformers==4.44.2 diffusers==0.28.2 huggingface-hub=="
    broken = check(f"{pins}0.26.0", "--probe=sd-pipeline", "--json", status=1).json
    assert "cached_download" in broken["reason"]
    assert broken["suggestion"]["changes"] == ["diffusers 0.28.2 -> 0.29.2"]
    kept = check(f"{pins}0.26.0", "--probe=sd-pipeline", "--keep=diffusers", "--json", status=1).json
    assert kept["suggestion"]["changes"] == ["huggingface-hub 0.26.0 -> 0.25.2"]
    check(f"{pins}0.25.2", "--probe=sd-pipeline", status=0)


def test_a_suggestion_leaves_out_what_only_an_advisory_probe_needs(check):
    answer = check("transformers==5.27.1 diffusers==0.43.0 coremltools==9.0 numpy==2.4.6", "--json", status=1).json
    assert "hypothesis" not in answer["suggestion"]["pins"]


def test_bad_input(check):
    assert "found no version" in check("requests==2.0", status=2).err
    assert "crosspin fix" in check("requests==2.0", status=2).err
    assert "there is no probe 'coreml-clp'" in check(WORKING, "--probe=coreml-clp", status=2).err


def test_a_live_environment_is_read(crosspin):
    import numpy

    assert crosspin("check", "--python", sys.executable, "--json").json["versions"]["numpy"] == numpy.__version__


def test_neighbours_that_disagree_give_no_verdict(check, tmp_path, monkeypatch):
    outcomes = {"1.0.0": "pass", "1.2.0": "pass", "1.4.0": "error"}
    Store(tmp_path, "linux-x86_64").accept([cell({"x": x}, probe(status=each)) for x, each in outcomes.items()])
    monkeypatch.setattr(result_sets, "SHIPPED", tmp_path)
    assert check("x==1.1.0", "--json", status=3).json["status"] == "pass"
    assert check("x==1.3.0", "--json", status=3).json["basis"] == "none"


def test_where_python_is_an_axis_the_fix_can_be_another_python(check, tmp_path, monkeypatch):
    outcomes = {"3.9": "pass", "3.12": "error"}
    cells = [cell({"x": "1.0.0", "python": each}, probe(status=outcomes[each]), python=each) for each in outcomes]
    Store(tmp_path, "linux-x86_64").accept(cells)
    monkeypatch.setattr(result_sets, "SHIPPED", tmp_path)
    assert check("x==1.0.0 python==3.12.1", "--json", status=1).json["suggestion"]["changes"] == ["python 3.12 -> 3.9"]


def test_a_project_answers_from_its_own_results_and_runs_what_it_lacks(project, crosspin, check):
    crosspin("run", "enc11-pipe20", "enc12-pipe20")
    answer = check("encoder==1.2.0 pipeline==2.0.0", "--json", status=1).json
    assert (answer["basis"], answer["suggestion"]["workarounds"]) == ("measured", ["clamp"])
    assert check("encoder==1.0.1 pipeline==1.0.0", "--json", status=3).json["basis"] == "none"
    assert check("encoder==1.0.1 pipeline==1.0.0", "--run", "--json", status=0).json["basis"] == "measured"


def test_constraints_are_the_working_lock_and_uv_accepts_them(project, crosspin):
    crosspin("run", "enc11-pipe10", "enc11-pipe10-hub02", "enc11-pipe20")
    crosspin("constraints", "--pin=pipeline<2", "--out=working.txt", status=0)
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--constraints=working.txt"]
    assert "hub==0.2.0" in subprocess.run(command, input="pipeline", capture_output=True, text=True).stdout
    crosspin("constraints", "--pin=pipeline>5", status=1)
