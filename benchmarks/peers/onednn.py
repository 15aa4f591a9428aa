"""oneDNN: primitives made beforehand, fused and apart, since the fused one is often its reference code."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from .. import cases
from ..cases import Case
from ..tensors import Array, Tensor
from . import Form, refusal
from . import onednn_api as api
from .onednn_api import DST, ENGINE, INFERENCE, SRC, SRC_1, Attributes, Memory, Primitive

VERSION = "{0.major}.{0.minor}.{0.patch}".format(api.lib.dnnl_version())

Recipe = Callable[[], list[Primitive]]


def _scratch(tensor: Tensor) -> Memory:
    return Memory(tensor.empty(), tensor)


def _scalar(value: float) -> Memory:
    return Memory(np.array([value], np.float32))


def _reorder(x: Memory, y: Memory, attributes: Attributes | None = None) -> Primitive:
    return Primitive("reorder", (x.desc, ENGINE, y.desc, ENGINE), {SRC: x, DST: y}, attributes)


def _binary(op: str, a: Memory, b: Memory, y: Memory, attributes: Attributes | None = None) -> Primitive:
    arguments = (ENGINE, api.BINARY[op], a.desc, b.desc, y.desc)
    return Primitive("binary", arguments, {SRC: a, SRC_1: b, DST: y}, attributes)


def _spatial(case: cases.Pool | cases.Resize, x: Memory, y: Memory, attributes: Attributes | None = None) -> Primitive:
    if isinstance(case, cases.Pool):
        window = (case.stride, case.kernel, [0] * len(case.kernel), case.padding, case.padding)
        kind, arguments = "pooling_forward", [api.POOLING[case.op], x.desc, y.desc, *window]
    else:
        kind, arguments = "resampling_forward", [api.RESAMPLING[case.mode], api.ffi.NULL, x.desc, y.desc]
    return Primitive(kind, (ENGINE, INFERENCE, *arguments), {SRC: x, DST: y}, attributes)


def _through_channels_last(case: cases.Pool | cases.Resize, x: Memory, y: Memory) -> list[Primitive]:
    before, after = (_scratch(replace(tensor, order="last")) for tensor in (case.src, case.result))
    return [_reorder(x, before), _spatial(case, before, after), _reorder(after, y)]


def _normalise(case: cases.Normalise, x: Memory, y: Memory) -> list[Primitive]:
    pixel, std = Tensor((1, 1), case.src.channels, order="planar"), np.array(case.std)
    scale, shift = (Memory(v.astype(np.float32).reshape(pixel.shape)) for v in (1 / 255 / std, -(case.mean / std)))
    small, planes = _scratch(replace(case.src, size=case.size)), _scratch(replace(case.result, dtype="float32"))
    affine = _binary("mul", planes, scale, y, Attributes([("add", shift)]))
    return [_spatial(case, x, small), _reorder(small, planes), affine]


def _recipes(case: Case, sources: Sequence[Memory], y: Memory) -> Iterator[Recipe]:
    x, other = sources[0], sources[-1]
    match case:
        case cases.Resize() if case.antialias or case.mode not in api.RESAMPLING:
            return
        case cases.Normalise():
            yield lambda: _normalise(case, x, y)
        case cases.Merge():
            yield lambda: [_spatial(case, x, y, Attributes([("add", other), "relu"]))]
            yield lambda: [_spatial(case, x, y), _binary("add", y, other, y, Attributes(["relu"]))]
        case cases.Pool() | cases.Resize():
            yield lambda: [_spatial(case, x, y)]
            if case.src.order == "planar":
                yield lambda: _through_channels_last(case, x, y)
        case cases.Binary():
            yield lambda: [_binary(case.op, x, other, y)]
        case cases.ScaledAdd():
            scales = {SRC: _scalar(case.scales[0]), SRC_1: _scalar(case.scales[1])}
            yield lambda: [_binary("add", x, other, y, Attributes(["relu"], scales))]
        case cases.WeightedSum():
            terms = (ENGINE, y.desc, case.count, case.scales, [source.desc for source in sources])
            yield lambda: [Primitive("sum", terms, {DST: y, **dict(enumerate(sources, api.MULTIPLE_SRC))})]
        case cases.Reorder():
            yield lambda: [_reorder(x, y)]
        case cases.Quantise():
            yield lambda: [_reorder(x, y, Attributes(scales={DST: _scalar(case.scale)}))]
        case cases.Activation():
            arguments = (ENGINE, INFERENCE, api.ELTWISE[case.function], x.desc, y.desc, 1, 0)
            yield lambda: [Primitive("eltwise_forward", arguments, {SRC: x, DST: y})]


def _form(steps: list[Primitive]) -> Form:
    def run() -> None:
        for step in steps:
            step()

    return Form(" + ".join(step.implementation for step in steps), run)


def forms(case: Case, inputs: Sequence[Array], out: Array) -> Iterator[Form]:
    for recipe in _recipes(case, list(map(Memory, inputs, case.inputs)), Memory(out, case.result)):
        try:
            yield _form(recipe())
        except RuntimeError as error:
            yield refusal("primitive", error)
