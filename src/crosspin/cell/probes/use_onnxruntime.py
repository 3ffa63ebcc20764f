"""The smallest real job of onnxruntime."""

from __future__ import annotations

from crosspin.cell.fixture import Probe

PROBES = {
    "use-onnxruntime": {
        "test": "test_use",
        "summary": "Write a model with onnx's defaults at opset 17, and run it.",
        "needs": ["onnxruntime", "onnx", "numpy"],
    }
}


def test_use(probe: Probe) -> None:
    probe.stage("import")
    import numpy as np
    import onnxruntime
    from onnx import TensorProto, helper

    probe.stage("build")
    source, target = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in ("source", "target"))
    graph = helper.make_graph([helper.make_node("Neg", ["source"], ["target"])], "negate", [source], [target])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    probe.stage("run")
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    assert session.run(None, {"source": np.ones(2, np.float32)})[0].sum() == -2
