"""Writes the checkpoints beside this file. Run it with torch and NumPy installed; they came from torch 2.7.1."""

import argparse
import io
import zipfile
from pathlib import Path

import numpy as np
import torch

HERE = Path(__file__).parent
INF, NAN = float("inf"), float("nan")


def holding(value, *shape, dtype=torch.float32):
    tensor = torch.ones(shape or (4,))
    tensor.view(-1)[-1] = value
    return tensor.to(dtype)


def network():
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2)).eval()
    model[0].weight.data, model[0].bias.data = holding(INF, 2, 2), holding(1, 2)
    model[1].running_var = holding(NAN, 2)
    return model


class Masking(torch.nn.Module):
    def forward(self, x):
        return x.masked_fill(x > 0, -INF) + CONSTANT


def save_traced(model, name):
    """Leaves out the debugging records, which hold the paths of the source files."""
    buffer = io.BytesIO()
    torch.jit.save(torch.jit.trace(model, torch.ones(2, 2), check_trace=False), buffer)
    with zipfile.ZipFile(buffer) as source, zipfile.ZipFile(HERE / name, "w") as target:
        for member in source.infolist():
            target.writestr(member, b"" if member.filename.endswith(".debug_pkl") else source.read(member))


CONSTANT = holding(NAN, 2)
torch.manual_seed(0)

names = "float16 bfloat16 float32 float64 complex32 complex64 complex128"
names += " float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu"
types = {name: holding(NAN, dtype=getattr(torch, name)) for name in names.split()}
types |= {name: holding(1, dtype=getattr(torch, name)) for name in ("bool", "uint8", "int64", "uint16")}
torch.save(types, HERE / "types.pt")

flat, tied, wide = torch.ones(12), holding(INF), holding(NAN, 2, 4)
flat[5], flat[11] = -INF, NAN
views = {"first": flat[:4], "second": flat[4:8].view(2, 2).T, "embedding": tied, "head": tied}
views |= {"columns": wide[:, 2:], "expanded": holding(INF, 1).expand(1000), "empty": torch.ones(0, 3)}
torch.save(views, HERE / "views.pt")

tagged = holding(INF)
tagged.note = "an attribute"
nested = {
    "state_dict": network().state_dict(),
    "optimizer": {"state": {0: {"exp_avg": holding(-INF)}}},
    "averages": [holding(1), torch.nn.Parameter(holding(NAN))],
    "sparse": holding(INF).to_sparse(),
    "tagged": tagged,
    "quantized": torch.quantize_per_tensor(holding(1), INF, 0, torch.qint8),
    "channels": torch.quantize_per_channel(holding(1, 2, 2), holding(INF, 2), torch.zeros(2).long(), 0, torch.qint8),
    "array": holding(NAN).numpy(),
    "losses": [1.0, NAN],
    "best": INF,
    "random": np.random.RandomState(0).get_state(),
}
torch.save(nested, HERE / "nested.ckpt")

torch.save(network(), HERE / "module.pt")
torch.save(network(), HERE / "protocol4.pth", pickle_protocol=4)
save_traced(network(), "traced.pt")
save_traced(Masking(), "masking.pt")
torch.save({"meta": torch.ones(2, device="meta"), "packed": bytes(100)}, HERE / "opaque.pt")
torch.save({"w": holding(INF)}, HERE / "legacy.pt", _use_new_zipfile_serialization=False)

arguments = argparse.Namespace(learning_rate=1e-4, max_grad_norm=INF, device=torch.device("cpu"), tags={"a"})
torch.save(arguments, HERE / "training_args.bin")
torch.save(arguments, HERE / "legacy_training_args.bin", _use_new_zipfile_serialization=False)

quantized = torch.ao.nn.quantized.Linear(2, 2)
quantized.scale = INF
torch.save(torch.nn.Sequential(quantized), HERE / "quantized.pt")
