"""A primitive and its options as a map from tensor to tensor, and the maps that derivatives and batches make of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

import lanewise as lw
from lanewise._core.arguments import OPTION_DEPTH, PLAIN_TYPES, frozen
from lanewise._core.arrays import as_array
from lanewise._core.layout import Layout, parse_layout, parse_out_layout


@dataclass(frozen=True)
class Slot:
    """Stands in an option for a tensor, which is an input of the autograd function so that each transform sees it."""

    index: int


def held(option: Any, tensors: list[torch.Tensor], depth: int = OPTION_DEPTH) -> Any:
    """The option as it is now, whatever its owner does to it later. Copies of its tensors are added to `tensors`."""
    if type(option) in PLAIN_TYPES:
        return option
    if isinstance(option, torch.Tensor):
        tensors.append(option.clone())
        return Slot(len(tensors) - 1)
    if isinstance(option, list | tuple) and depth:
        return tuple([held(item, tensors, depth - 1) for item in option])
    return frozen(option, depth)  # only a fill can be too long for this, and no derivative reads the fill


def _filled(option: Any, tensors: Sequence[torch.Tensor]) -> Any:
    if type(option) is Slot:
        return tensors[option.index].detach()
    return tuple(_filled(item, tensors) for item in option) if type(option) is tuple else option


@dataclass(frozen=True)  # torch would take a named tuple apart, in search of tensors
class TensorMap:
    """`function` with these options or, given the `input_shape` of that function, its adjoint `backward`."""

    function: Callable[..., Any]
    backward: Callable[..., Any]
    options: dict[str, Any]
    input_shape: tuple[int, ...] | None = None

    def run(self, x: torch.Tensor, indices: torch.Tensor | None, tensors: Sequence[torch.Tensor]) -> Any:
        options = {name: _filled(option, tensors) for name, option in self.options.items()} if tensors else self.options
        if self.input_shape is not None:
            options = {name: option for name, option in options.items() if name != "size"}  # it is that of x
            others = () if indices is None else (as_array(indices, "indices"),)
            return _run_primitive(self.backward, x, "grad", (*others, self.input_shape), options)
        if indices is not None:
            return self.function(x, indices, **options)
        return _run_primitive(self.function, x, "x", (), options)

    def with_options(self, **options: Any) -> "TensorMap":
        return TensorMap(self.function, self.backward, self.options | options, self.input_shape)

    def derivative(self) -> "TensorMap":
        """The linear map of tangents. That of a maximum is run with the indices."""
        if self.backward is lw.max_pool_backward:
            axes = {name: self.options[name] for name in ("layout", "channels")}
            return TensorMap(_gather, self.backward, axes, self.input_shape)
        return self.with_options(fill=0) if "fill" in self.options else self

    def adjoint(self, shape: tuple[int, ...]) -> "TensorMap":
        """The linear map of gradients, where this call was given a tensor of `shape`."""
        linear = self.derivative()
        return TensorMap(linear.function, linear.backward, linear.options, shape if self.input_shape is None else None)

    def layouts(self) -> tuple[Layout, Layout]:
        """Those of the source and of the result."""
        layout, name = parse_layout(self.options["layout"]), self.options.get("out_layout")
        out_layout = layout if name is None else parse_out_layout(name, layout)
        return (layout, out_layout) if self.input_shape is None else (out_layout, layout)

    def batched(self, count: int) -> "TensorMap":
        """The call on `count` sources joined along n, which comes first in a layout that had none."""
        names = {key: self.options[key] for key in ("layout", "out_layout") if self.options.get(key) is not None}
        call = self.with_options(**{key: "n" + name for key, name in names.items() if "n" not in name.lower()})
        if self.input_shape is None:
            return call
        axes, shape = parse_layout(names["layout"]).axes, list(self.input_shape)
        if "n" in axes:
            shape[axes.index("n")] *= count
        else:
            shape.insert(0, count)
        return replace(call, input_shape=tuple(shape))


def _run_primitive(
    primitive: Callable[..., Any], x: torch.Tensor, argument: str, others: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    x = x.detach()
    if x.is_neg() or x._is_zerotensor():  # its values are not in its memory
        x = x.clone()
    sources = as_array(x, argument), *others
    if x.dtype != torch.bfloat16:
        result = primitive(*sources, **options)
        return tuple(map(torch.from_numpy, result)) if type(result) is tuple else torch.from_numpy(result)
    # NumPy has no such type, so torch makes the result.
    spec = lw.plan(primitive, *sources, **options, dtype=np.float16).descriptor.result
    out = torch.empty_strided(spec.shape, [stride // 2 for stride in spec.strides], dtype=x.dtype, device="cpu")
    result = primitive(*sources, **options, out=as_array(out, "out"))
    return (out, torch.from_numpy(result[1])) if type(result) is tuple else out


def _gather(x: torch.Tensor, indices: torch.Tensor, *, layout: str, channels: Any) -> torch.Tensor:
    """The elements of x where max pooling found its maxima: the adjoint of `max_pool_backward`."""
    parsed = parse_layout(layout)
    spatial = [parsed.axes.index(axis) for axis in parsed.spatial]
    last = list(range(-len(spatial), 0))
    planes, places = x.movedim(spatial, last), indices.movedim(spatial, last)
    picked = planes.flatten(last[0]).gather(-1, places.flatten(last[0])).reshape(places.shape)
    result = torch.empty_like(indices, dtype=x.dtype).copy_(picked.movedim(last, spatial))
    if parsed.block and (used := parsed.sizes(tuple(x.shape), "x", channels)["c"] % parsed.block):
        result[:, -1, ..., used:] = 0
    return result
