"""NumPy: ufuncs into `out`, for what it can say in a few passes."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from .. import cases
from ..cases import Case
from ..tensors import Array
from . import Form

VERSION = np.__version__
UFUNCS: dict[str, np.ufunc] = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "max": np.maximum}


def _weighted_sum(inputs: Sequence[Array], scales: Sequence[float], term: Array, out: Array) -> None:
    np.multiply(inputs[0], scales[0], out)
    for source, scale in zip(inputs[1:], scales[1:], strict=True):
        np.add(out, np.multiply(source, scale, term), out)


def _quantise(x: Array, scale: float, levels: Array, out: Array) -> None:
    np.rint(np.multiply(x, 1 / scale, levels), levels)
    np.copyto(out, levels.clip(-128, 127, levels), "unsafe")


def forms(case: Case, inputs: Sequence[Array], out: Array) -> Iterator[Form]:
    x, y = case.src.nc_view(inputs[0]), case.result.nc_view(out)
    match case:
        case cases.Pool(whole=True):
            if case.op == "max" or not case.src.is_integer:
                reduce = x.max if case.op == "max" else x.mean
                yield Form(reduce.__name__, partial(reduce, tuple(range(2, x.ndim)), out=y, keepdims=True))
        case cases.Binary() if case.op == "max" or not case.src.is_integer:  # its integers wrap
            yield Form(case.op, partial(UFUNCS[case.op], *inputs, out=out))
        case cases.WeightedSum():
            yield Form("multiply, add", partial(_weighted_sum, inputs, case.scales, case.src.empty(), out))
        case cases.Reorder():
            yield Form("copyto", partial(np.copyto, y, x))
        case cases.Quantise():
            yield Form("multiply, rint, clip", partial(_quantise, inputs[0], case.scale, case.src.empty(), out))
        case cases.Activation(function="tanh"):
            yield Form("tanh", partial(np.tanh, inputs[0], out))
