"""ONNX's backend interface, through which its own test suite and other tools run models."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import defs, helper
from onnx.backend import base

from lanewise._graph.trees import listed
from lanewise._onnx.model import Model, load


class _Prepared(base.BackendRep):  # type: ignore[misc]
    def __init__(self, model: Model) -> None:
        self._model = model
        self._outputs = base.namedtupledict("Outputs", model._graph.outputs)

    def run(self, inputs: Any, **kwargs: Any) -> Any:
        """`inputs` is a list, a dict by name, or the only array."""
        return self._outputs(*map(np.asarray, listed(self._model(*listed(inputs)))))


class Backend(base.Backend):  # type: ignore[misc]
    """`onnx.backend.base.Backend`, on the CPU."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.upper().partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: Any, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            cls.prepare(model, device)
        except NotImplementedError:
            return False
        return True

    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **kwargs: Any) -> _Prepared:
        if not cls.supports_device(device):
            raise NotImplementedError(f"device must be 'CPU'; got {device!r}")
        return _Prepared(load(model))

    @classmethod
    def run_node(cls, node: Any, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any) -> Any:
        """`opset_version` is by default the newest that onnx knows."""
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs))
        arrays = {name: np.asarray(array) for name, array in inputs.items()}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in arrays.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", kwargs.get("opset_version", defs.onnx_opset_version()))
        model = helper.make_model(helper.make_graph([node], "node", declared, outputs), opset_imports=[opset])
        return cls.prepare(model, device).run(arrays)
