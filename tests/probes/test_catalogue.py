import ast

import pytest

from crosspin.probes.catalogue import CELL_SIDE, builtin_probes, workaround_files, workaround_use
from crosspin.probes.ids import ProbeId, parse_probe_id
from crosspin.probes.libraries import libraries


@pytest.mark.parametrize("id", builtin_probes())
def test_a_declared_probe_has_its_test_and_its_workarounds(id):
    probe = builtin_probes()[id]
    module = ast.parse((CELL_SIDE / probe.module).read_bytes())
    assert probe.test in [node.name for node in module.body if isinstance(node, ast.FunctionDef)]
    assert set(probe.workarounds) <= workaround_files().keys()


def test_a_workaround_that_only_defines_a_function_says_to_call_it():
    assert "call quantize_dynamic_range()" in workaround_use("dynamic-range")
    assert workaround_use("finite-masks").startswith("Run the workaround")


def test_the_library_data_names_only_probes_that_exist():
    assert {*libraries().default_probes, *libraries().converters} <= builtin_probes().keys()


def test_an_id_as_users_type_it():
    id = parse_probe_id(" CoreML_Clip+mask_patch_new")
    assert (id, str(id)) == (ProbeId("coreml-clip", "mask-patch-new"), "coreml-clip+mask-patch-new")
