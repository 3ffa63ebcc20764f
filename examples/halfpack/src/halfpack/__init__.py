"""Saves weights as float16."""

import numpy as np
from safetensors.numpy import save_file


def pack(weights, path, *, clamp=False):
    limit = np.finfo(np.float16).max if clamp else np.inf
    save_file({name: np.clip(array, -limit, limit).astype(np.float16) for name, array in weights.items()}, str(path))
