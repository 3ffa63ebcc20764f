"""The calls that convert, quantize and run a model. The probes make them, and `crosspin recipe` copies them.

So they are plain functions that know nothing of a probe. Each parameter is filled by its name:

| Name | Value |
| `module` | The model, which takes tensors by position and gives a tuple |
| `example` | Its inputs by name, as tensors |
| `outputs` | Its outputs' names |
| `lengths` | The inputs whose number of tokens is free, each with the most that it can be |
| `source`, `target` | The file before quantizing, and the one after |
| `keep` | The types and names of the ops that stay in float32 |
| `library` | The module transformers or diffusers |

A format's module lists its quantizers in a literal `QUANTIZERS`. Each is the function of that name, with `_` for `-`.
"""
