"""Layout names: which axis of an array is which."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from lanewise._core.arguments import integer, shown
from lanewise._core.integers import ceil_div
from lanewise._core.limits import MAX_ELEMENTS

CHANNELS_FIRST = {3: "ncw", 4: "nchw", 5: "ncdhw"}  # the layouts of torch and ONNX, by rank


class Layout(NamedTuple):
    axes: tuple[str, ...]  # a name for each axis, without a blocked layout's last; the blocks' axis is "c"
    block: int = 0

    @property
    def spatial(self) -> tuple[str, ...]:
        """In d, h, w order."""
        return tuple([axis for axis in "dhw" if axis in self.axes])

    @property
    def rank(self) -> int:
        return len(self.axes) + bool(self.block)

    def __str__(self) -> str:
        name = "".join(self.axes)
        return f"{name.replace('c', 'C')}{self.block}c" if self.block else name

    def shape(self, sizes: Mapping[str, int]) -> tuple[int, ...]:
        """The shape of an array with these logical sizes; an absent n or c is 1."""
        for axis, size in sizes.items():
            if axis not in self.axes and size != 1:
                raise ValueError(f"out_layout '{self}' has no {axis} axis, but its length is {size}; add '{axis}'")
        shape = [sizes.get(axis, 1) for axis in self.axes]
        if self.block:
            shape[1] = ceil_div(shape[1], self.block)
            shape.append(self.block)
        return tuple(shape)

    def sizes(self, shape: tuple[int, ...], argument: str, channels: Any = None) -> dict[str, int]:
        """The logical sizes of an array of this shape. `channels` is its true channel count, if the caller gave it."""
        if len(shape) != self.rank or (self.block and shape[-1] != self.block):
            last = f", the last of length {self.block}" if self.block else ""
            raise ValueError(f"layout '{self}' needs {self.rank} axes{last}, but {argument} has shape {shape}")
        sizes = dict(zip(self.axes, shape, strict=False))
        most = sizes.get("c", 1) * (self.block or 1)
        count = most if channels is None else integer(channels, "channels", 0, MAX_ELEMENTS)
        least = max(most - self.block + 1, 0) if self.block else most
        if not least <= count <= most:
            allowed = f"from {least} to {most}" if least < most else most
            raise ValueError(f"channels must be {allowed} for {argument} of shape {shape} in '{self}'; got {count}")
        return sizes | {"c": count} if "c" in sizes else sizes


@lru_cache(maxsize=64)
def unnamed(rank: int) -> Layout:
    """The layout of an array whose axes the caller has not named."""
    return Layout(tuple(map(str, range(rank))))


@lru_cache(maxsize=256)
def _named(name: str, spatial: bool) -> Layout | None:
    if blocked := re.fullmatch(r"(nc(?:w|hw|dhw))(8|16)c", name):
        return Layout(tuple(blocked[1]), int(blocked[2]))
    others = "".join(sorted(set(name) - set("nc")))
    is_valid = name and len(set(name)) == len(name) and others in ("w", "hw", "dhw", "w" if spatial else "")
    return Layout(tuple(name)) if is_valid else None


def parse_layout(name: Any, argument: str = "layout", *, spatial: bool = True) -> Layout:
    """With spatial=False, "nc" is a layout too."""
    if isinstance(name, str) and len(name) <= len("ncdhw16c") and (layout := _named(name.lower(), spatial)):
        return layout
    error = ValueError if isinstance(name, str) else TypeError
    raise error(
        f"{argument} must order the letters of 'w', 'hw' or 'dhw' with an optional 'n' and 'c', such as 'nhwc' or "
        f"'hw', or be blocked, such as 'nChw8c' or 'nChw16c'; got {shown(name)}"
    )


def parse_out_layout(name: Any, source: Layout) -> Layout:
    layout = parse_layout(name, "out_layout", spatial=False)
    if layout.spatial != source.spatial:
        raise ValueError(f"out_layout must have the spatial axes of layout '{source}'; got '{layout}'")
    return layout
