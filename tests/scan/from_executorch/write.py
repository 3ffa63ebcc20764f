"""Writes the programs in this folder. Run it with executorch 1.6.0 and torch 2.15.0."""

from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

HERE, INF, NAN = Path(__file__).parent, float("inf"), float("nan")
EXAMPLE = (torch.ones(1, 4),)


class Masking(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("state", torch.ones(1, 4))

    def forward(self, x):
        self.state.add_(x)
        return x.clamp(0, INF).masked_fill(x > 1, -INF) + self.state


def linear(weight=1.0, bias=1.0, dtype=torch.float32):
    layer = torch.nn.Linear(4, 3, dtype=dtype)
    layer.weight.data[-1, -1], layer.bias.data[-1] = weight, bias
    return layer


def save(name, model, *partitioners, example=EXAMPLE, **settings):
    lowered = to_edge_transform_and_lower(torch.export.export(model, example), partitioner=list(partitioners))
    (HERE / name).write_bytes(lowered.to_executorch(ExecutorchBackendConfig(**settings)).buffer)


torch.manual_seed(0)
save("portable.pte", linear(INF, NAN))
save("masking.pte", Masking())
save("external.pte", linear(), external_constants=True)
save("xnnpack.pte", linear(INF, NAN), XnnpackPartitioner())
save("inline.pte", linear(INF, NAN), XnnpackPartitioner(), extract_delegate_segments=False)
save("half.pte", linear(-INF, dtype=torch.float16), XnnpackPartitioner(), example=(EXAMPLE[0].half(),))

quantizer = XNNPACKQuantizer().set_global(get_symmetric_quantization_config(is_per_channel=True, is_dynamic=True))
observed = prepare_pt2e(torch.export.export(linear(weight=127 * 0.75), EXAMPLE).module(), quantizer)
observed(*EXAMPLE)
save("int8.pte", convert_pt2e(observed), XnnpackPartitioner())  # its last channel's scale is 0.75
