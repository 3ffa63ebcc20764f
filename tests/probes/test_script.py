"""A recipe's text. tests/in_cell/export runs one."""

import ast
import builtins
import symtable
import tomllib

import pytest

from crosspin.errors import BadInput
from crosspin.probes.catalogue import builtin_probe
from crosspin.probes.export import quantizers
from crosspin.probes.export.script import Script, scripted_exporters
from crosspin.probes.export.workarounds import GENERAL
from crosspin.probes.ids import Export, parse_probe_id

EXPORTS = [Export(name, "bert", quantizer) for name in scripted_exporters() for quantizer in quantizers(name)]


def free_names(table):
    used = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global() and symbol.is_referenced()}
    return used.union(*map(free_names, table.get_children()))


@pytest.mark.parametrize("export", EXPORTS, ids=str)
@pytest.mark.parametrize("is_embedder", [False, True])
def test_a_script_defines_each_name_that_it_uses_once(export, is_embedder):
    code = Script(export, GENERAL, "org/name", is_embedder, is_dynamic=is_embedder).code
    table = symtable.symtable(code, "script", "exec")
    defined = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned() or symbol.is_imported()}
    assert free_names(table) - defined - set(dir(builtins)) == set()
    body = ast.parse(code).body
    functions = [node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    variables = {target.id for node in body for target in getattr(node, "targets", ()) if isinstance(target, ast.Name)}
    assert len(set(functions) - variables) == len(functions)
    assert "crosspin" not in code


def test_the_header_is_pep_723():
    lines = Script(EXPORTS[0]).text(["torch==2.7.1"], "3.11", "2026-12-24T00:00:00Z").splitlines()
    assert lines[0] == "# /// script"
    assert tomllib.loads("\n".join(line[2:] for line in lines[1 : lines.index("# ///")])) == {
        "requires-python": "==3.11.*",
        "dependencies": ["torch==2.7.1"],
        "tool": {"uv": {"exclude-newer": "2026-12-24T00:00:00Z"}},
    }


def test_names_stay_text():
    odd = '/models/a"""\nraise SystemExit("{x}\\'
    tree = ast.parse(Script(EXPORTS[0], model=odd, keep_fp32=(odd,)).code)
    assert [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)].count(odd) == 2
    assert not any(isinstance(node, ast.Raise) for node in tree.body)


def test_an_id_with_a_quantizer():
    id = parse_probe_id("ONNX_dynamo:bert@Int8+finite-masks")
    assert (id.export, id.workarounds) == (Export("onnx-dynamo", "bert", "int8"), ["finite-masks"])
    assert "nncf" in builtin_probe("openvino:bert@int4").needs
    assert "nncf" not in builtin_probe("openvino:bert").needs


@pytest.mark.parametrize(
    ("id", "message"),
    [
        ("openvino:bert@palette4", "openvino has no quantizer 'palette4'; choose from fp16, int8, int4"),
        ("torch:bert", "torch needs an @QUANTIZER; choose from torchao-int8"),
        ("openvino@int8", "needs an architecture"),
        ("openvino:bert@", "is no architecture"),
    ],
)
def test_a_wrong_quantizer(id, message):
    with pytest.raises(BadInput, match=message):
        builtin_probe(id)
