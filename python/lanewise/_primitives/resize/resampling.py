"""What every call that resamples an image checks alike: resizes, label maps, crops and warps."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from lanewise._core.layout import Layout
from lanewise._core.tensor import Tensor
from lanewise._core.types import common_type
from lanewise._dispatch.problem import Result, Signature, check_convertible, describe_result
from lanewise._primitives.resize.geometry import Placement
from lanewise._primitives.resize.sampling import Sampling


@dataclass(eq=False)
class Resampling:
    """Where each axis is sampled, and how. An adjoint holds those of its forward pass."""

    axes: Mapping[str, Placement]
    sampling: Sampling

    @property
    def algorithm(self) -> str:
        return self.sampling.mode

    @property
    def factors(self) -> tuple[float, ...]:
        return tuple(float(axis.scale) for axis in self.axes.values())


def resampled_result(
    signature: Signature,
    name: str,
    layout: Layout,
    sizes: Mapping[str, int],
    order: list[int] | None,
    *,
    computes: bool,
) -> Result:
    """It has the type of the first source, which is called `name`."""
    source = signature.sources[0]
    check_convertible(signature, source, name)
    is_implied = signature.dtype is None and signature.out is None
    if source.type == "bool" and is_implied and (computes or signature.post_ops):
        raise TypeError(f"{name} is bool, which cannot hold the result of arithmetic; pass dtype=, or mode='nearest'")
    return describe_result(signature, layout, sizes, common_type([source.type]), order)


def describe_fill(signature: Signature, channels: int) -> Tensor | None:
    """It is the call's first constant, if it has any."""
    if not signature.constants:
        return None
    fill = signature.constants[0]
    shape = fill.spec.shape
    if shape not in ((), (1,), (channels,)):
        raise ValueError(f"fill must be a number, or one for each of the {channels} channels; got shape {shape}")
    return Tensor(fill, {"c": fill.spec.strides[0]} if math.prod(shape) > 1 else {})
