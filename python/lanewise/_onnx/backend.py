"""ONNX's backend interface, through which its own test suite and other tools run models."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, defs, helper
from onnx.backend import base

from lanewise._core.arguments import integer, shown
from lanewise._graph.trees import listed
from lanewise._onnx.model import Model, load
from lanewise._onnx.schemas import NEWEST_OPSET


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
        if not isinstance(device, str):
            raise TypeError(f"device must be a string, such as 'CPU'; got {shown(device)}")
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
            raise NotImplementedError(f"device must be 'CPU'; got {shown(device)}")
        return _Prepared(load(model))

    @classmethod
    def run_node(cls, node: Any, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any) -> Any:
        """`opset_version` is by default the newest that both onnx and lanewise know."""
        if not isinstance(node, NodeProto):
            raise TypeError(f"node must be an onnx.NodeProto; got {shown(node)}")
        newest = min(defs.onnx_opset_version(), NEWEST_OPSET)
        version = integer(kwargs.get("opset_version", newest), "opset_version", 0, 2**63 - 1)
        if not isinstance(inputs, Mapping):
            if not np.iterable(inputs):
                raise TypeError(f"inputs must be a list of arrays, or a dict by name; got {shown(inputs)}")
            inputs = dict(zip(filter(None, node.input), inputs))
        arrays = {name: _declarable(array, name) for name, array in inputs.items()}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in arrays.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", version)
        model = helper.make_model(helper.make_graph([node], "node", declared, outputs), opset_imports=[opset])
        return cls.prepare(model, device).run(arrays)


def _declarable(given: Any, name: str) -> Any:
    """An array in the machine's byte order, of a type that ONNX has a number for. `load` judges the type further."""
    try:
        array = np.asarray(given)
        dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
        helper.np_dtype_to_tensor_dtype(dtype)
    except (KeyError, ValueError, TypeError):
        raise TypeError(f"input {name!r} must be an array of one of ONNX's types; got {shown(given)}") from None
    return array.astype(dtype, copy=False)
