"""ONNX Runtime: optimised sessions with bound inputs and outputs, and its own channels-last integer operators."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnxruntime as ort
from onnx import NodeProto, TensorProto, helper, numpy_helper

from .. import cases
from ..cases import Case
from ..tensors import Array
from . import Form, refusal

VERSION = ort.__version__
MICROSOFT = "com.microsoft"


class Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, op: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node, whose inputs are names or constants, and returns the name of its output."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(op, names, [f"v{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def to_planar(self, x: str, rank: int) -> str:
        return self("Transpose", x, perm=[0, rank + 1, *range(1, rank + 1)])

    def to_last(self, x: str, rank: int) -> str:
        return self("Transpose", x, perm=[0, *range(2, rank + 2), 1])


def _form(label: str, build: Callable[[Graph], str], inputs: Sequence[Array], out: Array) -> Form:
    g = Graph()
    arrays = {f"x{i}": array for i, array in enumerate(inputs)} | {build(g): out}
    *sources, result = (
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in arrays.items()
    )
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid(MICROSOFT, 1)]
    graph = helper.make_graph(g.nodes, label, sources, [result], g.constants)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no narrower base
        return refusal(label, error)
    binding = session.io_binding()
    for name, array in arrays.items():
        bind = binding.bind_output if array is out else binding.bind_input
        bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
    return Form(label, partial(session.run_with_iobinding, binding))


def _units(case: Case, scale: float = 1) -> tuple[Array, Array]:
    """The scale and zero point of a quantised value."""
    return np.array(scale, np.float32), np.zeros((), case.result.dtype)


def _pool(case: cases.Pool, g: Graph, x: str, last: bool) -> str:
    window = {"kernel_shape": case.kernel, "strides": case.stride, "pads": case.padding * 2}
    if case.src.is_integer and case.op == "average":
        op, window = ("QLinearGlobalAveragePool", {}) if case.whole else ("QLinearAveragePool", window)
        return g(op, x, *_units(case), *_units(case), domain=MICROSOFT, channels_last=int(last), **window)
    if case.whole and (last or case.src.is_integer):
        axes = np.arange(len(case.kernel)) + (1 if last else 2)
        return g("ReduceMax" if case.op == "max" else "ReduceMean", x, axes)
    if last:
        return g("NhwcMaxPool", x, domain=MICROSOFT, **window)
    return g(f"Global{case.op.title()}Pool", x) if case.whole else g(f"{case.op.title()}Pool", x, **window)


def _resize(case: cases.Resize, g: Graph, x: str, last: bool) -> str:
    batch, channels, flag = case.src.batch, case.src.channels, int(case.antialias)
    sizes = (batch, *case.size, channels) if last else (batch, channels, *case.size)
    options: dict[str, Any] = {"antialias": flag, "exclude_outside": flag}
    if case.mode == "nearest" and not any(np.remainder(case.size, case.src.size)):
        options = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}  # its fast path, and equal
    return g("Resize", x, "", "", sizes, mode=case.mode, **options)


def _spatial(case: cases.Pool | cases.Resize, transposed: bool, g: Graph) -> str:
    rank, last = len(case.src.size), case.src.order == "last" and not transposed
    x = g.to_planar("x0", rank) if transposed else "x0"
    y = _pool(case, g, x, last) if isinstance(case, cases.Pool) else _resize(case, g, x, last)
    if isinstance(case, cases.Normalise):
        mean, std = np.reshape([case.mean, case.std], (2, -1, 1, 1)).astype(np.float32) * 255
        y = g("Mul", g("Sub", g("Cast", g.to_planar(y, rank) if last else y, to=TensorProto.FLOAT), mean), 1 / std)
        return g("Cast", y, to=TensorProto.FLOAT16) if case.dtype == "float16" else y
    y = g.to_last(y, rank) if transposed else y
    return g("Relu", g("Add", y, "x1")) if isinstance(case, cases.Merge) else y


def _elementwise(case: Case, g: Graph) -> str:
    match case:
        case cases.Binary():
            return g(case.op.title(), "x0", "x1")
        case cases.ScaledAdd():
            a, b = (_units(case, scale) for scale in case.scales)
            y = g("QLinearAdd", "x0", *a, "x1", *b, *_units(case), domain=MICROSOFT)
            return g("Relu", y) if case.src.dtype == "int8" else y
        case cases.WeightedSum():
            return g("Sum", *(g("Mul", f"x{i}", np.array(s, case.src.dtype)) for i, s in enumerate(case.scales)))
        case cases.Reorder():
            return (g.to_last if case.order == "last" else g.to_planar)("x0", len(case.src.size))
        case cases.Quantise():
            return g("QuantizeLinear", "x0", *_units(case, case.scale))
        case cases.Activation(function="silu"):
            return g("Mul", "x0", g("Sigmoid", "x0"))
        case cases.Activation():
            return g(case.function.title(), "x0")
    raise NotImplementedError(case)


def forms(case: Case, inputs: Sequence[Array], out: Array) -> Iterator[Form]:
    if not isinstance(case, cases.Pool | cases.Resize):
        yield _form("direct", partial(_elementwise, case), inputs, out)
        return
    last = case.src.order == "last"
    if not last or isinstance(case, cases.Resize) or case.src.is_integer or case.whole:  # else there is no operator
        yield _form("direct", partial(_spatial, case, False), inputs, out)
    if last:
        yield _form("between transposes", partial(_spatial, case, True), inputs, out)
