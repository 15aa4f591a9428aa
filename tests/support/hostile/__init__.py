"""Hypothesis feeds hostile arguments to the public functions.

`for_lanewise`, `for_ops`, `for_onnx` and `for_torch` each hold the `SCENARIOS` of one public module: for each name, its
share of the calls and a function that makes one. `plan()` stands for a call of what `plan` returns.
"""

from importlib import import_module


def scenarios_of(module):
    return import_module(f".for_{module.rpartition('.')[2]}", __name__).SCENARIOS
