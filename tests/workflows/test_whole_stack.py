"""`check` and `explain` on the results that ship with crosspin."""

import pytest
from support.user_environment import make_environment

from crosspin import api
from crosspin.answers.versions import allows
from crosspin.workflows import check as workflow
from crosspin.workflows.constraints import safe_ranges

CORE_ML = "transformers==5.0.0 diffusers==0.36.0 torch==2.7.1 coremltools==9.0 numpy==2.3.5"
WHOLE = "filelock==3.16.1 packaging==24.2"  # which only a whole freeze has


@pytest.fixture(autouse=True)
def on_linux(folder, monkeypatch):
    monkeypatch.setattr(workflow, "current_platform", lambda: "linux-x86_64")


def check(pins, *lines, **options):
    return api.check("\n".join([*pins.split(), *lines]), **options)


def jobs(report):
    return {each.job: each.status for each in report.jobs}


def failing(report):
    return [set(each.packages) for job in report.jobs for each in job.checks if each.status in ("error", "conflict")]


def traceback(message, *files):
    frames = "".join(f'  File "/env/lib/python3.11/site-packages/{each}", line 7, in <module>\n' for each in files)
    return f'Traceback (most recent call last):\n  File "/app/train.py", line 1, in <module>\n{frames}{message}\n'


@pytest.mark.parametrize(
    ("pins", "pair"),
    [
        (
            "sentence-transformers==2.2.2 transformers==4.44.2 diffusers==0.30.3 huggingface-hub==0.36.2",
            {"sentence-transformers", "huggingface-hub"},
        ),
        ("optimum==1.17.1 transformers==5.6.2", {"optimum", "transformers"}),
        ("torch==2.4.0 torchvision==0.20.1", {"torch", "torchvision"}),
        ("transformers==4.43.4 torch==2.2.2 numpy==1.26.4 onnxruntime==1.19.2", {"transformers", "torch"}),
        ("datasets==2.14.4 fsspec==2023.10.0 pyarrow==13.0.0", {"datasets", "fsspec"}),
        ("datasets==2.14.4 pyarrow==21.0.0", {"datasets", "pyarrow"}),
        ("onnx==1.16.0 onnxruntime==1.17.1", {"onnx", "onnxruntime"}),
        ("peft==0.14.0 transformers==4.39.3", {"peft", "transformers"}),
        ("torch==2.2.2 numpy==2.1.3", {"torch", "numpy"}),
    ],
)
def test_a_failing_pair_is_named_and_the_suggestion_mends_it(pins, pair):
    report = check(f"{pins} {WHOLE} requests==2.32.3")
    assert report.exit_status == 1
    assert pair in failing(report)
    mended = report.versions | report.suggestion.pins
    assert not failing(check(" ".join(f"{name}=={version}" for name, version in mended.items())))


def test_a_measured_conversion_vouches_for_its_own_pairs():
    report = check(CORE_ML)
    assert (report.exit_status, report.basis, jobs(report)) == (0, "measured", {"import": "pass", "Core ML": "pass"})


@pytest.mark.parametrize(
    ("pins", "reason"),
    [
        ("coremltools==9.0 numpy==2.4.6 torch==2.7.1", "0-dimensional"),
        ("transformers==5.27.1 diffusers==0.43.0 torch==2.16.0 coremltools==9.0", "torch.jit.trace"),
    ],
)
def test_the_toolchain_counts_for_core_ml(pins, reason):
    report = check(pins)
    assert jobs(report)["Core ML"] == "error"
    assert reason in report.reason


def test_only_the_jobs_that_the_packages_can_do_are_judged():
    assert set(jobs(check("transformers==4.35.2 diffusers==0.29.2 onnxruntime==1.19.2"))) == {"import", "ONNX"}
    assert set(jobs(check(f"transformers==4.35.2 diffusers==0.29.2 {WHOLE}"))) == {"import"}


def test_nothing_is_inferred_past_the_measured_releases():
    assert check(CORE_ML.replace("2.7.1", "2.9.1")).basis == "none"
    assert check("peft==9.0.0 transformers==5.27.1").basis == "none"


def test_a_project_hears_of_the_failing_cells_within_its_ranges():
    report = api.check('[project]\ndependencies = ["transformers>=5.0", "diffusers>=0.36", "coremltools==9.0"]')
    assert report.exit_status == 1
    assert "tf55-diffusers036" in [name for job in report.jobs for each in job.checks for name in each.failing_cells]


@pytest.mark.parametrize(
    ("text", "untested"),
    [
        (CORE_ML.replace(" ", "\n").replace("transformers==5.0.0", "transformers 5.0.0 /src/t"), "from a URL"),
        (f'[project]\nrequires-python = ">=3.13"\ndependencies = {CORE_ML.split()}', "python>=3.13"),
    ],
)
def test_something_else_was_measured(text, untested):
    report = api.check(text)
    assert (report.status, report.basis) == ("pass", "inferred")
    assert untested in " ".join(report.untested)


def test_a_mac_gets_linuxs_run_and_its_own_resolution():
    report = check(CORE_ML, "Platform: macOS-15.1-arm64")
    assert (report.exit_status, report.basis, report.resolved.status) == (0, "inferred", "resolves")
    assert "python 3.11" in report.assumed


def test_a_suggestion_says_when_it_needs_another_python():
    report = check("transformers==5.27.1 diffusers==0.43.0 torch==2.16.0 coremltools==9.0 python==3.14.0")
    assert "python 3.14 -> 3.11" in report.suggestion.changes


def test_tensorflow_is_judged_by_its_cpu_build():
    report = check("tensorflow==2.15.1")
    assert (set(jobs(report)), report.basis) == ({"TFLite"}, "inferred")
    assert "tensorflow" in report.suggestion.pins


def test_with_nothing_to_pin_there_is_no_bare_run():
    assert check("pyarrow==17.0.0").command == ""


def test_a_bound_that_the_text_lacks_is_named():
    assert "huggingface-hub<0.26.0" in check("diffusers==0.28.2 torch==2.7.1").bounds


def test_installed_metadata_is_checked_as_pip_check_would(folder, index):
    index.add("numpy", "2.0.2")
    index.add("tool", "1.0.0", requires=["numpy>=2"])
    make_environment(folder.root / ".venv", "tool")
    (metadata,) = folder.root.glob(".venv/lib/*/site-packages/tool-*/METADATA")
    edited = metadata.read_text().replace("numpy>=2", "numpy<2")
    metadata.unlink()
    metadata.write_text(edited)
    report = api.check(python=folder.root / ".venv")
    assert (report.status, report.reason) == ("conflict", "tool 1.0.0 needs numpy<2, but this has numpy 2.0.2.")


def test_the_importer_is_blamed():
    message = "ImportError: cannot import name 'cached_download' from 'huggingface_hub' (/env/__init__.py)"
    (match,) = api.explain(traceback(message, "sentence_transformers/SentenceTransformer.py")).matches
    assert match.cause[0].startswith("sentence-transformers and huggingface-hub")
    assert [fix.pins for fix in (match.fix, *match.alternatives)] == [
        {"sentence-transformers": "2.3.0"},
        {"huggingface-hub": "0.25.2"},
    ]
    other = api.explain(traceback(message, "diffusers/loaders.py", "sometool/hub.py"))
    assert (other.matches, other.lead.packages) == ([], ["sometool", "huggingface-hub"])
    assert other.lead.command == "crosspin fix -- python train.py"


def test_a_generic_message_needs_the_same_place():
    message = "IndexError: tuple index out of range"
    assert not api.explain(traceback(message, "transformers/trainer.py")).matches
    assert not api.explain(message).matches
    assert api.explain(traceback(message, "transformers/masking_utils.py")).matches


def test_older_wordings_and_a_librarys_own_check():
    older = "ValueError: Input contains NaN, infinity or a value too large for dtype('float64')."
    assert api.explain(traceback(older, "coremltools/a.py", "sklearn/b.py")).matches[0].status == "non-finite"
    own = (
        "ImportError: huggingface-hub>=0.34.0,<1.0 is required for a normal functioning of this module, "
        "but found huggingface-hub==1.1.2."
    )
    (match,) = api.explain(traceback(own, "transformers/utils/versions.py")).matches
    assert match.fix.pins == {"huggingface-hub": "0.36.2"}


def test_constraints_keep_a_pin_away_from_its_breakages(folder):
    allowed = safe_ranges(folder.root, ["peft==0.14.0"], None).ranges["transformers"]
    assert [allows(allowed, each) for each in ("4.42.4", "4.43.0")] == [False, True]


def test_the_numbers_in_a_message_choose_the_fix():
    message = (
        "onnxruntime.capi.onnxruntime_pybind11_state.InvalidArgument: [ONNXRuntimeError] : 2 : INVALID_ARGUMENT : "
        "Failed to load model: model.cc:179 Model() Unsupported model IR version: 10, max supported IR version: 9"
    )
    (match, *_) = api.explain(traceback(message, "onnxruntime/capi/onnxruntime_inference_collection.py")).matches
    assert (match.fix.pins, match.alternatives[0].pins) == ({"onnxruntime": "1.18.0"}, {"onnx": "1.15.0"})


def test_a_suggestion_names_the_dependencies_that_move_with_it():
    report = check(f"transformers==5.27.1 huggingface-hub==2.8.0 tokenizers==0.14.1 {WHOLE}")
    assert report.suggestion.changes == ["tokenizers 0.14.1 -> what these need"]


def test_the_last_line_of_a_traceback_is_enough():
    line = "ImportError: cannot import name 'cached_download' from 'huggingface_hub'"
    with_path = api.explain(f"{line} (/env/lib/python3.11/site-packages/huggingface_hub/__init__.py)")
    assert with_path.matches
    assert with_path.matches == api.explain(line).matches


def test_one_release_of_an_unmeasured_package_does_not_speak_for_another():
    assert check("datasets==2.14.5 pyarrow==14.0.2 multiprocess==0.70.15 dill==0.3.7").status == "pass"


def test_an_old_timm_fails_on_a_torch_without_torchscript():
    assert {"timm", "torch"} in failing(check("timm==1.0.11 transformers==4.47.1 torch==2.16.0"))


def test_a_probe_names_what_the_environment_lacks():
    assert "has no" in (reason := check("numpy==2.0.0", probes=["coreml-export:whisper"]).reason)
    assert "transformers" in reason


def test_a_suggestion_adds_what_a_library_imports_without_declaring_it():
    report = check(f"accelerate==0.25.0 optimum==2.3.0 transformers==5.5.0 {WHOLE}")
    assert "requests" in report.suggestion.pins


def test_a_suggestion_knows_the_peft_that_diffusers_asks_for():
    pins = check("diffusers==0.32.1 transformers==5.17.0 peft==0.15.2").suggestion.pins
    assert allows(">=0.17", pins["peft"]) or not allows(">=0.35,<0.39", pins["diffusers"])


def test_a_missing_undeclared_package_withholds_a_pass_but_not_a_failure():
    assert {"optimum", "transformers"} in failing(check(f"optimum==1.17.1 transformers==5.6.2 {WHOLE}"))
    assert check(f"optimum==2.3.0 transformers==5.5.0 {WHOLE}").basis == "none"


def test_a_clash_below_and_an_error_above_do_not_condemn_the_releases_between():
    report = check(f"diffusers==0.29.2 transformers==4.44.2 huggingface-hub==0.36.2 {WHOLE}")
    assert report.status == "pass"


@pytest.mark.parametrize("package", ["trl==0.9.6", "torchao==0.1"])
def test_an_import_that_may_go_through_an_unmeasured_package_gets_no_verdict(package):
    report = check(f"{CORE_ML} {package}")
    assert (report.exit_status, jobs(report)) == (3, {"import": "unknown", "Core ML": "pass"})
    assert package.partition("=")[0] in report.reason


def test_pins_with_no_converter_import_and_get_no_pins_of_one(crosspin, folder):
    folder.write("pins", "transformers==4.35.2\ndiffusers==0.29.2\nhuggingface-hub==0.23.4")
    verdict, _, fix, *_ = crosspin("check", "pins", status=1).out.splitlines()
    assert verdict.startswith("Importing likely works. If you convert, Core ML would likely give non-finite")
    assert fix == "Keep your versions, and use the workaround mask-patch-new, below."
    report = api.check((folder.root / "pins").read_text())
    assert all(way.pins.keys() == report.versions.keys() for way in (report.suggestion, *report.alternatives))


@pytest.mark.parametrize(
    ("pins", "changes"),
    [
        ("torch==2.7.1 torchvision==0.18.1 torchaudio==2.7.1", ["torchvision 0.18.1 -> 0.22.1"]),
        ("diffusers==0.35.2 peft==0.6.0", ["peft 0.6.0 -> 0.17.0"]),
        ("datasets==2.14.6 pyarrow==21.0.0", ["datasets 2.14.6 -> 2.14.7"]),
        ("transformers==5.0.0 huggingface-hub==0.36.2", ["huggingface-hub 0.36.2 -> 1.3.3"]),
        # A downgrade beats a new major of the library that the user's code calls.
        ("transformers==4.56.2 huggingface-hub==1.33.0", ["huggingface-hub 1.33.0 -> 0.36.2"]),
        # No run has torchvision 0.20.0, and the next patch's torch will not do for it.
        ("torch==2.4.0 torchvision==0.20.0", ["torchvision 0.20.0 -> 0.20.1", "torch 2.4.0 -> 2.5.1"]),
        # torchaudio is built for one torch, so torch stays if it can.
        ("torch==2.2.2 torchaudio==2.2.2 numpy==2.0.2", ["numpy 2.0.2 -> 1.26.4"]),
    ],
)
def test_a_fix_moves_forward_and_keeps_matched_sets(pins, changes):
    assert check(pins).suggestion.changes == changes


def test_what_is_built_for_one_torch_moves_with_it():
    suggestion = check("torch==2.16.0 torchaudio==2.11.0 coremltools==9.0").suggestion
    assert suggestion.pins["torch"] != "2.16.0"
    assert suggestion.command.endswith(" torchaudio")


def test_a_requirement_that_was_read_is_no_guess():
    report = check("transformers==5.0.0 huggingface-hub==0.36.2")
    assert (report.status, report.basis) == ("conflict", "measured")


def test_a_minor_in_a_sentence_means_its_last_patch_and_a_pin_does_not():
    assert api.check("transformers 4.35 and diffusers 0.29").versions["transformers"] == "4.35.2"
    assert jobs(check("transformers==4.35 diffusers==0.29"))["import"] == "conflict"


@pytest.mark.parametrize("message", ["ModuleNotFoundError: No module named 'requests'", "KeyError: 'index'"])
def test_an_error_from_the_users_own_frame_or_from_nowhere_is_no_match(message):
    callback = traceback(message, "transformers/trainer.py").replace(message, f'  File "/app/a.py", line 2\n{message}')
    for text in (traceback(message), callback, message, f"Cell In[3], line 1\n{message}"):
        assert api.explain(text).matches == [], text


def test_a_freeze_and_its_traceback_give_one_fix():
    message = "ImportError: cannot import name 'cached_download' from 'huggingface_hub'"
    text = f"diffusers==0.28.2\ntransformers==4.57.1\nhuggingface-hub==0.36.2\n{traceback(message, 'diffusers/a.py')}"
    (match,) = api.explain(text).matches
    assert match.fix.pins == api.check(text).suggestion.pins
    assert match.fix.pins["huggingface-hub"] == "0.36.2"


def test_an_installers_complaint_is_answered_with_its_own_versions():
    pip = "diffusers 0.26.0 requires huggingface-hub>=0.20.2, but you have huggingface-hub 0.17.3 which is incompatible"
    (match,) = api.explain(pip).matches
    assert match.message.startswith("diffusers 0.26.0 needs")
    assert match.fix.pins == {"diffusers": "0.26.0", "huggingface-hub": "0.20.2"}
    uv = (
        "No solution found: Because transformers==4.34.1 depends on tokenizers>=0.14,<0.15 and tokenizers>=0.14.0 "
        "depends on huggingface-hub>=0.16.4,<0.18. And because diffusers==0.29.2 depends on huggingface-hub>=0.23.2"
    )
    assert api.explain(uv).matches[0].fix.pins["transformers"] == "4.35.2"


def test_an_error_of_an_advisory_probe_gets_versions_without_it():
    (match,) = api.explain("AttributeError: 'CLIPTextModel' object has no attribute 'text_model'").matches
    assert allows("<5.6", match.fix.pins["transformers"])
    assert "torch" not in match.fix.pins


def test_the_width_of_a_float_is_no_part_of_a_message():
    message = "ValueError: Input X contains infinity or a value too large for dtype('float{}')."
    assert api.explain(message.format(32)).matches == api.explain(message.format(64)).matches != []


def test_a_range_of_the_toolchain_is_not_taken_for_the_release_that_passed():
    assert jobs(check(CORE_ML.replace("numpy==2.3.5", "numpy>=2")))["Core ML"] == "error"


@pytest.mark.parametrize("bounds", ["<1.27,>=1.22", "<1.27.0a0,>=1.22", "==1.26.*", "~=1.26.0"])
def test_the_fix_keeps_to_the_bound_that_was_complained_of(bounds):
    pip = f"numba 0.58.1 requires numpy{bounds}, but you have numpy 2.0.0 which is incompatible.\ntorch==2.2.2"
    assert api.explain(pip).matches[0].fix.pins["numpy"] == "1.26.4"


def test_an_installers_complaint_does_not_hide_a_traceback_and_a_passed_upgrade_is_not_offered():
    pip = "numba 0.58.1 requires numpy<1.27, but you have numpy 2.0.0 which is incompatible."
    error = "AttributeError: module 'pyarrow' has no attribute 'PyExtensionType'"
    first, second = api.explain(f"{pip}\ndatasets==3.0.0\npyarrow==21.0.0\n{error}").matches
    assert (first.message, second.status) == (error, "conflict")
    assert first.fix.pins["datasets"] == "3.0.0"


def test_a_package_outside_the_pairs_that_does_not_fit_is_moved():
    assert check("ml-dtypes==0.7.0 numpy==1.24.3 torch==2.7.1").suggestion.command.endswith(" ml-dtypes")


@pytest.mark.parametrize(
    ("pins", "kept"),
    [
        ("peft==0.14.0 transformers==4.39.3 tokenizers==0.15.2", "tokenizers"),
        ("onnxruntime-gpu==1.17.0 numpy==2.0.0", "onnxruntime-gpu"),
    ],
)
def test_a_kept_package_stays(pins, kept):
    suggestion = check(pins, keep=[kept]).suggestion
    assert f"{kept}=={suggestion.pins[kept]}" in pins


def test_a_fix_for_an_import_does_not_end_on_a_cell_that_fails_later():
    pins = check("transformers==5.27.1 diffusers==0.21.4 huggingface-hub==2.8.0").suggestion.pins
    assert check(" ".join(f"{name}=={version}" for name, version in pins.items())).status == "pass"


@pytest.mark.parametrize(
    ("pins", "verdict"),
    [
        ("diffusers==0.44.0\ntorchao==0.14.1", "Using these versions together"),
        ("peft==0.14.0\ntransformers==4.40.2", "Importing"),
    ],
)
def test_importing_is_blamed_only_where_an_import_fails(crosspin, folder, pins, verdict):
    folder.write("pins", pins)
    assert crosspin("check", "pins", status=1).out.replace("likely ", "").startswith(f"{verdict} fails.")
