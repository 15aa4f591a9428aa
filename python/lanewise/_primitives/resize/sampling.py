"""The options that say how an axis is sampled, and each library's defaults for them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from lanewise._core.arguments import choice, finite, flag, integer
from lanewise._core.limits import MAX_LANCZOS_LOBES

MODES = ("nearest", "linear", "cubic", "area", "lanczos")
COORDINATES = (
    "half_pixel",
    "align_corners",
    "asymmetric",
    "pytorch_half_pixel",
    "half_pixel_symmetric",
    "tf_half_pixel_for_nn",
)
ROUNDINGS = ("round_prefer_ceil", "round_prefer_floor", "floor", "ceil")
LIBRARIES = ("torch", "opencv", "pillow", "onnx")
_ALIASES = {"nearest-exact": "nearest", "bilinear": "linear", "trilinear": "linear", "bicubic": "cubic"}
_MAX_CUBIC_A = 1024.0


class Sampling(NamedTuple):
    mode: str
    like: str | None = None
    coordinates: str = "half_pixel"
    rounding: str = "round_prefer_ceil"
    antialias: bool = False
    exclude_outside: bool = False
    cubic_a: float = -0.75
    lanczos_a: int = 3


def _library_defaults(like: str | None, name: str, mode: str, antialias: bool | None) -> dict[str, Any]:
    if like == "onnx":
        if mode in ("area", "lanczos"):
            raise ValueError(f"like='onnx' cannot be honoured with mode={mode!r}: ONNX has nearest, linear and cubic")
        return {"rounding": "round_prefer_floor"}
    if name == "nearest" and like in ("torch", "opencv"):
        return {"coordinates": "asymmetric", "rounding": "floor"}
    if like == "pillow" or (like == "torch" and (antialias or mode == "lanczos")):
        return {"antialias": True, "exclude_outside": True, "cubic_a": -0.5}
    return {"lanczos_a": 4} if like == "opencv" else {}


def _cubic_a(value: Any) -> float:
    if abs(result := finite(value, "cubic_a")) > _MAX_CUBIC_A:
        raise ValueError(f"cubic_a must be from {-_MAX_CUBIC_A} to {_MAX_CUBIC_A}, and is usually -0.75; got {result}")
    return result


def parse_sampling(mode: Any, like: Any, *options: Any) -> Sampling:
    """`options` are the rest of Sampling's fields, with None for a default."""
    parsers: tuple[Callable[[Any], Any], ...] = (
        lambda value: choice(value, "coordinates", COORDINATES),
        lambda value: choice(value, "rounding", ROUNDINGS),
        lambda value: flag(value, "antialias"),
        lambda value: flag(value, "exclude_outside"),
        _cubic_a,
        lambda value: integer(value, "lanczos_a", 1, MAX_LANCZOS_LOBES),
    )
    name = choice(mode, "mode", (*MODES, *_ALIASES))
    mode = _ALIASES.get(name, name)
    like = None if like is None else choice(like, "like", LIBRARIES)
    given: dict[str, Any] = {
        field: parse(value)
        for field, parse, value in zip(Sampling._fields[2:], parsers, options, strict=True)
        if value is not None
    }
    return Sampling(mode, like, **_library_defaults(like, name, mode, given.get("antialias")) | given)
