"""Converts a tiny CLIP text encoder to Core ML and palettizes it, as Stable Diffusion converters do."""

import coremltools as ct
import coremltools.optimize.coreml as optimize
import numpy as np
import torch
from transformers import CLIPTextConfig, CLIPTextModel


class Encoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        config = CLIPTextConfig(hidden_size=32, intermediate_size=64, num_hidden_layers=1, num_attention_heads=2)
        self.clip = CLIPTextModel(config)

    def forward(self, ids):
        return self.clip(ids)[0]


torch.manual_seed(0)
ids = torch.zeros(1, 77, dtype=torch.long)
traced = torch.jit.trace(Encoder().eval(), ids)
model = ct.convert(
    traced, inputs=[ct.TensorType("ids", ids.shape, np.int32)], minimum_deployment_target=ct.target.iOS17
)
config = optimize.OptimizationConfig(optimize.OpPalettizerConfig(nbits=6), op_type_configs={"gather": None})
optimize.palettize_weights(model, config).save("encoder.mlpackage")
