"""Writes a network as an ONNX file, as a user of torch would."""

import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch

from . import Network
from .definitions import module_of

OPTIONS: dict[str, dict[str, Any]] = {
    "torchscript": {"dynamo": False},
    "dynamo": {"dynamo": True, "verbose": False},  # which puts the weights in a second file
    "unfolded": {"dynamo": False, "do_constant_folding": False},
    "opset14": {"dynamo": False, "opset_version": 14, "dynamic_axes": {"x": {0: "batch"}}},
}


def write(network: Network, export: str, path: Path) -> None:
    print(f"Exporting {path}", file=sys.stderr)
    module, x = module_of(network), torch.from_numpy(network.input())
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of what torch deprecates
        torch.onnx.export(module, (x,), Path(folder, path.name), input_names=["x"], **OPTIONS[export])
        # The model's own file comes last, so that an export which is cut short leaves nothing that looks whole.
        for file in sorted(Path(folder).iterdir(), key=lambda file: file.name == path.name):
            file.replace(path.with_name(file.name))
