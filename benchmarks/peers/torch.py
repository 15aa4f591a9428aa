"""PyTorch: ATen's operators called directly, on channels_last tensors, with and without `out=`, quantised too."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from .. import cases
from ..cases import Case
from ..tensors import Array
from . import Form

VERSION = torch.__version__

torch.set_num_threads(1)
torch.set_grad_enabled(False)
warnings.filterwarnings("ignore", ".*quantized tensor creation")
nn: Any = torch._C._nn  # what torch.nn.functional calls, and the only way to `out=`


def _quantised(x: torch.Tensor, scale: float = 1.0) -> torch.Tensor:
    return torch._make_per_tensor_quantized_tensor(x, scale, 0)


def _allocating(case: Case, label: str, run: Any) -> Form:
    def read(y: torch.Tensor) -> Array:
        y = y.int_repr() if y.is_quantized else y
        y = y.movedim(1, -1) if case.result.order == "last" else y
        if not y.is_contiguous():
            raise ValueError("the result has another layout")
        return np.asarray(y)

    return Form(label, run, read)


def _both_ways(case: Case, label: str, call: Any, y: torch.Tensor) -> Iterator[Form]:
    yield Form(f"{label}(out=)", partial(call, out=y))
    yield _allocating(case, label, call)


def _pool(case: cases.Pool, x: torch.Tensor, y: torch.Tensor) -> Iterator[Form]:
    rank, window = len(case.kernel), (case.kernel, case.stride, case.padding)
    if case.op == "max":
        pool, rest = getattr(torch, f"max_pool{rank}d"), []
        yield _allocating(case, "max_pool", partial(pool, x, *window))
    else:
        pool, rest = getattr(nn, f"avg_pool{rank}d"), [False, False]
        yield from _both_ways(case, "avg_pool", partial(pool, x, *window, *rest), y)
    if case.src.is_integer:
        yield _allocating(case, "quantised", partial(pool, _quantised(x), *window, *rest))
    if case.whole:
        reduce = torch.amax if case.op == "max" else torch.mean
        yield from _both_ways(case, reduce.__name__, partial(reduce, x, tuple(range(2, x.ndim)), True), y)
        if case.op == "average":
            yield _allocating(case, "adaptive", partial(getattr(nn, f"adaptive_avg_pool{rank}d"), x, 1))


def _resizer(case: cases.Resize, x: torch.Tensor) -> Any:
    rank = len(case.size)
    if case.mode == "nearest":
        return partial(getattr(nn, f"_upsample_nearest_exact{rank}d"), x, case.size)
    name = f"upsample_{'bi' if rank == 2 else 'tri'}{case.mode}{rank}d"
    return partial(getattr(nn, f"_{name}_aa" if case.antialias else name), x, case.size, False)


def _normalise(case: cases.Normalise, x: torch.Tensor, y: torch.Tensor) -> Iterator[Form]:
    resize, std = _resizer(case, x), np.array(case.std)
    mean, scale = (torch.tensor(v, dtype=y.dtype).view(-1, 1, 1) for v in (np.array(case.mean) * 255, 1 / 255 / std))
    planes = torch.empty(y.shape, dtype=torch.uint8)
    yield Form("resize, convert, sub, mul", lambda: y.copy_(resize()).sub_(mean).mul_(scale))
    yield Form("resize, transpose, convert, sub, mul", lambda: y.copy_(planes.copy_(resize())).sub_(mean).mul_(scale))


def _weighted_sum(sources: Sequence[torch.Tensor], scales: Sequence[float], y: torch.Tensor) -> torch.Tensor:
    torch.mul(sources[0], scales[0], out=y)
    for source, scale in zip(sources[1:], scales[1:], strict=True):
        y.add_(source, alpha=scale)
    return y


def _through_channels_last(case: cases.Pool, x: torch.Tensor, y: torch.Tensor) -> Iterator[Form]:
    """Its planar pooling is scalar code, so two transposes often pay."""
    case = replace(case, src=replace(case.src, order="last"))
    before, after = (torch.from_numpy(tensor.nc_view(tensor.empty())) for tensor in (case.src, case.result))

    def run(pool: Any) -> None:
        before.copy_(x)
        y.copy_(pool())

    for form in _pool(case, before, after):
        yield Form(f"{form.label} between transposes", partial(run, form.run))


def forms(case: Case, inputs: Sequence[Array], out: Array) -> Iterator[Form]:
    sources = [torch.from_numpy(tensor.nc_view(array)) for tensor, array in zip(case.inputs, inputs, strict=True)]
    x, other, y = sources[0], sources[-1], torch.from_numpy(case.result.nc_view(out))
    match case:
        case cases.Pool():
            yield from _pool(case, x, y)
            if case.src.order == "planar" and not case.src.is_integer:
                yield from _through_channels_last(case, x, y)
        case cases.Normalise():
            yield from _normalise(case, x, y)
        case cases.Merge():
            resize = _resizer(case, x)
            yield Form("resize, add, relu", lambda: resize(out=y).add_(other).relu_())
            yield Form("resize, add_relu", lambda: torch._add_relu_(resize(out=y), other))
        case cases.Resize():
            yield from _both_ways(case, "upsample", _resizer(case, x), y)
        case cases.Binary():
            function = getattr(torch, "maximum" if case.op == "max" else case.op)
            yield Form(case.op, partial(function, x, other, out=y))
        case cases.ScaledAdd():
            a, b = map(_quantised, sources, case.scales)
            yield _allocating(case, "quantised add_relu", partial(torch.ops.quantized.add_relu, a, b, 1.0, 0))
        case cases.WeightedSum():
            yield Form("mul, add(alpha=)", partial(_weighted_sum, sources, case.scales, y))
        case cases.Reorder():
            yield Form("copy_", partial(y.copy_, x))
        case cases.Quantise():
            yield _allocating(case, "quantize", partial(torch.quantize_per_tensor, x, case.scale, 0, torch.qint8))
        case cases.Activation():
            yield Form(case.function, partial(getattr(torch.ops.aten, case.function).out, x, out=y))
