"""The calls of `resize` for which an image's size is data. They take the algorithm of crops, with one box."""

from functools import lru_cache
from typing import Any

import numpy as np

from lanewise._core.arguments import hashable
from lanewise._core.layout import Layout, parse_layout
from lanewise._core.types import DType, parse_dtype
from lanewise._dispatch.call import Request
from lanewise._dispatch.problem import StandIns
from lanewise._primitives.camera.stand_ins import image_stand_in
from lanewise._primitives.resize.options import Options
from lanewise._primitives.resize.sampling import Sampling


def _makes_a_models_input(options: Options, source: DType, result: Any) -> bool:
    """From bytes to planes of float32, by two taps each way. For that, tables made in advance gain next to nothing."""
    sampling, is_planar = options.sampling(), str(options.out_layout).lower().endswith("chw")
    has_types = source == np.uint8 and result is not None and parse_dtype(result) == np.float32
    return has_types and is_planar and sampling.mode == "linear" and not sampling.antialias


def takes_any_size(options: Options, source: DType, result: Any) -> bool:
    """Whether it is a call that is made on whole data sets, with a geometry and a filter that C works out.

    `result` is the type that was asked for, if any.
    """
    layout, framing, sampling = parse_layout(options.layout), options.framing(), options.sampling()
    if framing.fit == "stretch" or options.roi is not None or options.encoding or layout.spatial != ("h", "w"):
        return False
    if not (framing.crop_fraction or framing.align == "start" or _makes_a_models_input(options, source, result)):
        return False
    if sampling.mode == "nearest":
        return sampling == Sampling("nearest")
    return sampling.mode in ("linear", "cubic") and sampling.coordinates == "half_pixel"


@lru_cache(maxsize=64)
def _layout_of_any_size(options: tuple[Any, ...], source: DType, result: Any) -> Layout | None:
    return parse_layout(Options(*options).layout) if takes_any_size(Options(*options), source, result) else None


def resize_stand_ins(request: Request, values: list[Any], out: Any) -> StandIns | None:
    if type(values[0]) is not np.ndarray:
        return None
    result = hashable(request.dtype) if out is None else out.dtype
    layout = _layout_of_any_size(request.frozen_options(), values[0].dtype, result)
    return layout and StandIns([image_stand_in(values[0], layout), *values[1:]], out)
