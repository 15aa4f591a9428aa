"""A case as a call of lanewise."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import lanewise as lw
from lanewise import ops

from . import cases
from .cases import Case
from .tensors import Array


class Prepared(NamedTuple):
    run: Callable[[], object]
    implementation: str


def plain_call(case: Case, inputs: Sequence[Array]) -> "partial[Any]":
    """The call as a user writes it, short of `out`."""
    x = inputs[0]
    axes: dict[str, Any] = {"layout": case.src.layout}
    if case.src.order == "blocked":
        axes["channels"] = case.src.channels
    match case:
        case cases.Pool(adaptive=True):
            return partial(lw.adaptive_max_pool if case.op == "max" else lw.adaptive_avg_pool, x, 1, **axes)
        case cases.Pool():
            window = (case.kernel, case.stride, case.padding)
            return partial(lw.max_pool if case.op == "max" else lw.avg_pool, x, *window, **axes)
        case cases.Resize():
            return partial(lw.resize, x, case.size, mode=case.mode, **axes, **_resize_options(case, inputs))
        case cases.Binary():
            return partial(lw.binary, case.op, *inputs)
        case cases.ScaledAdd():
            return partial(lw.binary, "add", *inputs, scales=case.scales, post_ops=[ops.relu()])
        case cases.WeightedSum():
            return partial(lw.weighted_sum, inputs, case.scales)
        case cases.Reorder():
            return partial(lw.reorder, x, out_layout=case.result.layout, **axes)
        case cases.Quantise():
            return partial(lw.reorder, x, post_ops=[ops.quantize(case.scale)])
        case cases.Activation():
            return partial(lw.eltwise, x, [getattr(ops, case.function)()])
    raise NotImplementedError(case)


def _resize_options(case: cases.Resize, inputs: Sequence[Array]) -> dict[str, Any]:
    options: dict[str, Any] = {"antialias": True, "exclude_outside": True} if case.antialias else {}
    if isinstance(case, cases.Merge):
        options["post_ops"] = [ops.add(inputs[1]), ops.relu()]
    if isinstance(case, cases.Normalise):
        mean, std = np.array([case.mean, case.std], np.float32)
        options["post_ops"] = [ops.div(255), ops.sub(mean, axis="c"), ops.div(std, axis="c")]
        options["out_layout"] = case.result.layout
    return options


def prepare(case: Case, inputs: Sequence[Array], out: Array, **options: Any) -> Prepared:
    """The planned call into `out`. A weighted sum is timed as a plain call."""
    call = plain_call(case, inputs)
    plan = lw.plan(call.func, *call.args, **call.keywords | options, dtype=out.dtype)
    if isinstance(case, cases.WeightedSum):
        return Prepared(partial(call, **options, out=out), plan.implementation)
    sources = inputs[:1] if isinstance(case, cases.Merge) else inputs
    return Prepared(partial(plan, *sources, out=out), plan.implementation)
