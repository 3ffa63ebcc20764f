"""Most of these ask the results that ship with crosspin."""

import re
import textwrap

import pytest
from support.results import cell, probe

from crosspin.answers.error_lookup import known_errors
from crosspin.answers.explanation import explain_match
from crosspin.answers.matching import find_matches
from crosspin.answers.result_sets import result_sets


def traceback(package, message):
    return (
        'Traceback (most recent call last):\n  File "convert.py", line 9, in <module>\n    main()\n'
        f'  File "/opt/env/lib/python3.10/site-packages/{package}/core.py", line 71, in run\n    step()\n{message}\n'
    )


INFINITY = "ValueError: Input X contains infinity or a value too large for dtype('float64')."
KNOWN = [
    (traceback("coremltools", INFINITY), "2,926 -inf", "measured"),
    (
        "ERROR: pip's dependency resolver does not currently take into account all the packages that are installed.\n"
        "diffusers 0.29.0 requires huggingface-hub>=0.23.2, but you have huggingface-hub 0.17.3 which is incompatible.",
        "tokenizers",
        "reported",
    ),
    (
        "fully_quantize: 0\nloc(callsite(unknown)): error: illegal scale: INF\nSegmentation fault",
        "Softplus",
        "measured",
    ),
    (traceback("torch", "RuntimeError: \"LayerNormKernelImpl\" not implemented for 'Half'"), "torch <=", "measured"),
    (
        traceback("tvm", "TVMError: Data types float32 and float16 must be equal for binary operators"),
        "mixed-precision",
        "reported",
    ),
    (
        traceback("compel", "TypeError: forward() got an unexpected keyword argument 'output_hidden_states'"),
        "0.0.22",
        "reported",
    ),
    (
        traceback("diffusers", "ImportError: cannot import name 'cached_download' from 'huggingface_hub' (C:\\x.py)"),
        "diffusers 0.28.2 -> 0.29.0",
        "measured",
    ),
]
UNRELATED = [
    traceback("sklearn", INFINITY),
    traceback("diffusers", "ImportError: cannot import name 'cached_upload' from 'huggingface_hub'"),
    traceback("torch", "RuntimeError: \"cholesky_cpu\" not implemented for 'Long'"),
    traceback("transformers", "TypeError: forward() got an unexpected keyword argument 'labels'"),
    traceback("torch", "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB"),
    "botocore 1.34.0 requires urllib3<2.1, but you have urllib3 2.2.0 which is incompatible.",
]


def coloured_and_wrapped(text):
    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, 37)]
    return "\r\n".join(f"\x1b[31m{line}\x1b[0m" for line in lines)


@pytest.mark.parametrize("style", [str, coloured_and_wrapped])
@pytest.mark.parametrize(("text", "expected", "wording"), KNOWN, ids=[each[1] for each in KNOWN])
def test_a_known_error_gets_its_cause_and_a_fix(crosspin, folder, text, expected, wording, style):
    (folder.root / "log").write_text(style(text))
    assert expected in crosspin("explain", "log", status=0).out
    first = crosspin("explain", "log", "--json").json["matches"][0]
    assert first["wording"].startswith(wording)
    assert first["affected"]
    assert first["fix"]["pins"]


def test_the_example_is_a_cell_that_the_error_fails(crosspin, folder):
    folder.write("log", traceback("coremltools", INFINITY))
    first = crosspin("explain", "log", "--json").json["matches"][0]
    assert (first["cause"][0], first["fix"]["workarounds"]) == ("coreml-clip fails at convert.", ["mask-patch-new"])


def test_versions_that_only_an_advisory_probe_fails_on_are_marked(crosspin, folder):
    folder.write("log", traceback("coremltools", INFINITY))
    affected = crosspin("explain", "log", "--json").json["matches"][0]["affected"]
    on_five = [line for line in affected if re.match(r"transformers (>=)?5\.", line)]
    assert re.fullmatch(r"transformers <=4\.57 .* of coreml\)", affected[0])
    assert {line.partition("), ")[2] for line in on_five} == {"only in coreml-clip-eager"}


def test_each_matrix_names_only_the_advisory_probes_that_fail_in_it():
    def noted(matrix, id):
        advisory = probe(id, "error", INFINITY, advisory=True, decides=False)
        return cell({matrix: "1.0.0"}, probe(), advisory, matrix=matrix)

    matrices = {"alpha": [noted("alpha", "eager")], "beta": [noted("beta", "search")]}
    [match] = find_matches(INFINITY, [*matrices["alpha"], *matrices["beta"]])
    endings = [line.partition(" of ")[2] for line in explain_match(match, matrices).affected]
    assert endings == ["alpha), only in eager", "beta), only in search"]


@pytest.mark.parametrize("text", UNRELATED, ids=range(len(UNRELATED)))
def test_an_unrelated_error_is_no_match(crosspin, folder, text):
    folder.write("log", text)
    assert crosspin("explain", "log", status=1).out.startswith("no match")


@pytest.mark.parametrize("recorded", ["ImportError: \nAutoModel requires the PyTorch library.", "ImportError: "])
def test_an_error_with_an_empty_first_line_does_not_match_every_other(recorded):
    failed = cell({"alpha": "1.0.0"}, probe(status="error", error=recorded, origin="alpha/lazy.py"))
    assert not find_matches("ImportError: cannot import name 'x' from 'alpha'", [failed])


def test_a_recorded_fix_also_fits_the_other_packages_of_the_run_that_failed():
    errors = known_errors(next(result_sets(None, "linux-x86_64")))
    error = next(error for error in errors if re.search(r"peft>=0\.17\.0 is required.*==0\.9\.0", error.match.message))
    assert error.explain().fix.pins == {"peft": "0.18.0"}  # 0.17.0 does not import with that run's transformers 5
