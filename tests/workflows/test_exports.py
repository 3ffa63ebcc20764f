"""`EXPORTER:ARCHITECTURE`, from its id to an answer."""

import json

import pytest
from support.command import Crosspin
from support.user_environment import make_environment

from crosspin import api
from crosspin.answers.result_sets import SHIPPED, read_matrices
from crosspin.locking.model import Request
from crosspin.locking.uv import target_options
from crosspin.probes.ids import parse_probe_id
from crosspin.specs.build import CellSettings, build_cell
from crosspin.specs.probes import choose
from crosspin.workflows.workspace import open_workspace

NEWEST = "transformers==5.27.1\ntorch==2.7.1\nnumpy==2.3.5\ncoremltools==9.0"
TORCH = """
from types import SimpleNamespace as Space
def finfo(dtype): return Space(min=-3e38, max=3e38)
class Tensor: ...
nn = Space(functional=Space(scaled_dot_product_attention=None, interpolate=None))
where = None
"""


def matrix(folder, lines):
    axis = '[[axes]]\npackage = "transformers"\nversions = ["5.27"]'
    folder.write("matrix/main.toml", f"format = 1\ncutoff = 2026-12-24\n{lines}\n{axis}")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('exporters = ["openvino"]', "go together"),
        ('exporters = ["open-vino"]\narchitectures = ["bert"]', "choose from openvino"),
        ('exporters = ["openvino"]\narchitectures = ["gpt_neox", "GPT-NeoX"]', "given twice"),
        ('exporters = ["openvino"]\narchitectures = ["../bert"]', "is no architecture"),
        ('exporters = ["openvino"]\narchitectures = ["bert"]\nquantizers = ["int8", "palette4"]', "has no quantizer"),
        ('exporters = ["torch"]\narchitectures = ["bert"]', "needs an @QUANTIZER"),
        ('quantizers = ["int8"]', "go with `exporters`"),
        ("", "there are none"),
    ],
)
def test_a_bad_matrix(folder, crosspin, lines, message):
    matrix(folder, lines)
    assert message in crosspin("list", status=2).err


@pytest.mark.parametrize(
    ("probe", "message"),
    [
        ("openvino", "needs an architecture"),
        ("openvino:", "is no architecture"),
        ("openvino:bert+clamp", "its workarounds"),
    ],
)
def test_a_bad_id(folder, crosspin, probe, message):
    assert message in crosspin("run", "--pin", "torch", "--probe", probe, status=2).err


def test_each_variant_has_its_own_hash_and_library(tmp_path):
    ids = ["openvino:bert", "openvino:flux", "onnx-script:bert", "openvino:bert+finite-masks+missing-ops"]
    specs = choose([parse_probe_id(each) for each in ids], (), tmp_path)
    assert [str(spec.id) for spec in specs] == ids
    assert len({spec.source for spec in specs}) == len(ids)
    assert ("diffusers" in specs[1].needs, "transformers" in specs[1].needs) == (True, False)


def test_a_real_export_tries_only_the_workarounds_that_its_failures_ask_for(folder, cache, monkeypatch):
    monkeypatch.setenv("UV_LINK_MODE", "symlink")  # `cache` may be on another file system than torch's 5 GB
    folder.write("model/config.json", json.dumps({"model_type": "T5"}))
    folder.write("freeze.txt", NEWEST)
    report = Crosspin()(
        "check", "freeze.txt", "--model", "model", "--probe", "coreml_trace", "--run", "--json", status=1
    ).json
    assert (report["status"], report["basis"]) == ("error", "measured")
    assert report["suggestion"]["workarounds"] == ["missing-ops", "finite-masks"]


def test_check_answers_for_each_exporter_from_the_shipped_tables(folder, crosspin):
    folder.write("model/config.json", json.dumps({"model_type": "bert"}))
    folder.write("freeze.txt", NEWEST)
    report = crosspin("check", "freeze.txt", "--model", "model", "--json").json
    verdicts = {each["exporter"]: each for each in report["exporters"]}
    assert [verdicts[name]["status"] for name in ("coreml-trace", "openvino")] == ["error", "pass"]
    assert "def new_ones" in crosspin("check", "freeze.txt", "--model", "model").out
    folder.write("model/config.json", json.dumps({"model_type": "never-measured"}))
    assert crosspin("check", "freeze.txt", "--model", "model", "--json", status=3).json["basis"] == "none"


@pytest.mark.parametrize(("probe", "status"), [("openvino:bert", "error"), ("openvino:bert@int8", "unknown")])
def test_passes_that_are_far_apart_say_nothing_of_the_minors_between(folder, probe, status):
    """Tracing passes on 4.57 and 5.12, the two minors that the table of quantizers has, and fails from 5.4 to 5.8."""
    assert api.check(NEWEST.replace("5.27.1", "5.5.4"), probes=[probe]).status == status


def test_a_fresh_install_has_a_measured_verdict_for_each_exporter_that_it_can_have(folder, crosspin):
    *_, today = read_matrices(SHIPPED, "linux-x86_64")["export-today"]
    folder.write("model/config.json", json.dumps({"model_type": "t5"}))
    pins = [f"{name}=={today.versions[name]}" for name in ("transformers", "torch", "numpy")]
    folder.write("freeze.txt", "\n".join(pins))
    report = crosspin("check", "freeze.txt", "--model", "model", "--json").json
    found = {each["exporter"]: (each["status"], each["basis"]) for each in report["exporters"]}
    ran = {run.id.export.exporter: (run.status, "measured") for run in today.results if run.probe.endswith(":t5")}
    assert found.items() > ran.items() and len(ran) == 6


def test_only_an_exporter_that_needs_a_later_glibc_is_locked_for_it(folder):
    specs = choose([parse_probe_id("coreai:t5"), parse_probe_id("openvino:t5")], (), folder.root)
    base = Request(python="3.11", platform="linux-x86_64", cutoff="2026-12-24T23:59:59Z", pins=())
    targets = [target_options(build_cell("", base, {}, [spec], CellSettings()).request)[0] for spec in specs]
    assert [target[-4:] for target in targets] == ["2_34", "2_28"]


@pytest.mark.parametrize(
    ("name", "config", "architecture"),
    [
        ("model_index.json", {"_class_name": "StableDiffusionXLInpaintPipeline"}, "sdxl"),
        ("config.json", {"_class_name": "UNet2DConditionModel", "addition_embed_type": None}, "sd"),
        ("config.json", {"_class_name": "UNet2DConditionModel", "addition_embed_type": "text_time"}, "sdxl"),
        ("config.json", {"model_type": "gpt_neox"}, "gpt-neox"),
    ],
)
def test_the_architecture_comes_from_the_config(folder, crosspin, name, config, architecture):
    folder.write(f"model/{name}", "\ufeff" + json.dumps(config))
    folder.write("freeze.txt", NEWEST)
    assert crosspin("check", "freeze.txt", "--model", "model", "--json").json["architecture"] == architecture


@pytest.mark.parametrize("config", ["{", "[]", '{"_class_name": "WanPipeline"}'])
def test_a_config_that_names_no_architecture(folder, crosspin, config):
    folder.write("model/config.json", config)
    folder.write("freeze.txt", NEWEST)
    assert "--model model" in crosspin("check", "freeze.txt", "--model", "model", status=2).err


def test_a_model_with_its_own_code_has_no_verdict(folder, crosspin):
    folder.write("model/config.json", json.dumps({"model_type": "bert", "auto_map": {"AutoModel": "own.Bert"}}))
    folder.write("freeze.txt", NEWEST)
    assert "brings its own code" in crosspin("check", "freeze.txt", "--model", "model", status=3).err
    assert "brings its own code" in crosspin("recipe", "model", "--to", "onnx", status=3).err


def test_each_quantizer_goes_to_the_exporters_that_have_it(folder):
    matrix(
        folder, 'exporters = ["openvino", "coreml-trace"]\narchitectures = ["t5"]\nquantizers = ["INT8", "palette4"]'
    )
    probes = open_workspace(folder.root).matrices.by_name["main"].file.probes
    assert [probe.id for probe in probes] == ["openvino:t5@int8", "coreml-trace:t5@int8", "coreml-trace:t5@palette4"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model --to executorch", "there are recipes for coreml, onnx, openvino"),
        ("model --to onnx --quantize palette4", "has no quantizer 'palette4'"),
        ("model --to onnx --out mine.py", "mine.py exists already"),
        ("model --to onnx --out absent/new.py", "is in no folder that exists"),
        ("unet --to onnx", "is a diffusers model"),
    ],
)
def test_a_recipe_that_cannot_be_asked_for(folder, crosspin, words, message):
    folder.write("model/config.json", json.dumps({"model_type": "bert"}))
    folder.write("unet/config.json", json.dumps({"_class_name": "UNet2DConditionModel"}))
    folder.write("mine.py", "mine")
    assert message in crosspin("recipe", *words.split(), status=2).err
    assert [(path.name, path.read_text()) for path in folder.root.glob("*.py")] == [("mine.py", "mine")]


def test_fix_tries_the_workarounds_on_a_script(folder, index, crosspin):
    index.add("torch", "1.0.0", source=TORCH)
    script = """
        import torch
        if not hasattr(torch, "diff"):
            raise NotImplementedError("PyTorch convert function for op 'diff' not implemented.")
        if torch.finfo(float).min < -65504:
            raise ValueError("Input X contains infinity or a value too large")
    """
    folder.write("script.py", script)
    make_environment(folder.root / ".venv", "torch")
    (fix,) = crosspin("fix", "--json", "--", "python", "script.py", status=0).json["fixes"]
    assert fix == {"changes": {}, "install": "", "breaks": [], "workarounds": ["missing-ops", "finite-masks"]}


def test_the_api_answers_for_a_model_too(folder):
    folder.write("model/config.json", json.dumps({"model_type": "bert"}))
    report = api.check_model("model", NEWEST, exporters=["coreml-trace"])
    assert (report.architecture, report.best.suggestion.workarounds) == ("bert", ["missing-ops"])


def test_explain_knows_the_errors_of_exports(folder):
    (match,) = api.explain("NotImplementedError: PyTorch convert function for op 'new_ones' not implemented.").matches
    assert match.fix.workarounds == ["missing-ops"]
