"""Pooling by tiles of results, with each window's taps in a list. The variants differ in what fills the lanes."""

import math
from collections.abc import Iterator
from functools import partial

from lanewise._core import c
from lanewise._core.target import Target
from lanewise._core.types import CODES, FLOATS
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.stage import Stage
from lanewise._primitives.pooling.accumulation import FLOAT32_INTEGERS, MAX_FLOAT32_TAPS
from lanewise._primitives.pooling.geometry import PoolGeometry, geometries
from lanewise._primitives.pooling.problem import Pooling
from lanewise._primitives.pooling.tile_methods import (
    MAX_CONTIGUOUS_TAPS,
    MAX_LISTED_TAPS,
    MAX_SUMMED_TAPS,
    is_contiguous,
)
from lanewise._primitives.pooling.tile_stage import MAX_PACKED_BYTES, tile_stage

_KERNELS = (*c.SLOTS.pool.max, *c.SLOTS.pool.argmax, *c.SLOTS.pool.average)
_EXACT_DIVISORS = {"int8": 1 << 15, "uint8": 1 << 15, "int16": 128, "uint16": 128}  # keep sums below 2^23
_SMALL_PLANE = 600


def sums_exactly(problem: Pooling, target: Target) -> str | None:
    most = _EXACT_DIVISORS.get(problem.type, FLOAT32_INTEGERS if problem.type in FLOATS else 0)
    if problem.is_average and problem.largest_divisor > most:
        return f"averages {problem.largest_divisor} values of {problem.type}; float32 is exact for up to {most}"
    return None


def _window_fits(geometry: PoolGeometry) -> str | None:
    problem, (depth, height, width) = geometry.problem, geometry.windows
    longest = problem.taps if problem.indices else max(geometry.window_rows, width.most_taps)
    most = MAX_LISTED_TAPS
    if problem.is_average:
        most = MAX_FLOAT32_TAPS if problem.type in FLOATS else MAX_SUMMED_TAPS
    if longest > most:
        return f"a pass would have {longest} taps; needs up to {most}"
    if problem.indices and sum(axis.windows.read(1) * axis.index_pitch for axis in geometry.axes) >= 1 << 31:
        return "indices within one window differ by 2^31 or more"
    held_rows = 1 if geometry.is_in_place and not problem.indices else depth.most_taps * height.read(1)
    if (held := held_rows * width.read(1) * geometry.channels * 4) > MAX_PACKED_BYTES:
        return f"one window would take {held} bytes of scratch; needs up to {MAX_PACKED_BYTES}"
    fills_vectors = geometry.channels * geometry.reduced_itemsize >= 32
    if width.count == 1 and width.most_taps > (256 if fills_vectors else 16):
        return f"has one window of {width.most_taps} columns, which is better taken in order"
    return None


def _fits_tiles(problem: Pooling, target: Target, *, gather_planes: bool = False) -> str | None:
    """Whether the windows are short enough to be listed, summed accurately in float32, and held in scratch."""
    if problem.is_average and problem.taps > 64 and problem.has_windows_apart:
        return f"windows of {problem.taps} taps that hardly overlap are summed in float64; needs up to 64"
    return next(filter(None, map(_window_fits, geometries(problem, gather_planes=gather_planes))), None)


def _has_channels_inside(problem: Pooling, target: Target) -> str | None:
    if all(geometry.channels == 1 for geometry in geometries(problem)):
        return "each channel is a plane of its own; needs channels side by side"
    return None


def _has_contiguous_windows(problem: Pooling, target: Target) -> str | None:
    if not all(map(is_contiguous, geometries(problem))):
        return f"needs global pooling of 8 or more planes of 8 to {MAX_CONTIGUOUS_TAPS} elements, without indices"
    return None


def _has_many_small_planes(problem: Pooling, target: Target) -> str | None:
    """Also those whose rows the planar path cannot fill its vectors with."""
    geometry = next(geometries(problem), None)
    if geometry is None or geometry.channels > 1:
        return "channels are side by side already"
    gathered = next(geometries(problem, gather_planes=True))
    if gathered.channels < 8:
        return f"has {gathered.channels} planes in a row; needs 8"
    width = gathered.width
    fills_vectors = width.kernel and width.count >= 8 and width.length * gathered.reduced_itemsize >= 32
    plane = math.prod(along.length for along in problem.windows.values())
    if plane > _SMALL_PLANE and (width.count == 1 or fills_vectors):
        return f"a plane has {plane} elements; needs up to {_SMALL_PLANE}"
    return None


def window_slots(problem: Pooling) -> tuple[str, ...]:
    """The kernel that reduces the problem's windows of taps, unless its type has none."""
    pool = c.SLOTS.pool
    by_type = pool.average if problem.is_average else pool.argmax if problem.indices else pool.max
    return (by_type[code],) if (code := CODES[problem.type]) < len(by_type) else ()


def _lower(problem: Pooling, target: Target, *, gather_planes: bool = False) -> Iterator[Stage]:
    yield from (tile_stage(geometry, target.tuning) for geometry in geometries(problem, gather_planes=gather_planes))
    yield from problem.index_padding_stages()


# The lanes hold a pixel's channels.
CHANNELS_LAST = Implementation(
    "channels_last", _lower, (_has_channels_inside, sums_exactly, _fits_tiles), _KERNELS, slots_for=window_slots
)
# They hold the pixels of a row.
PLANAR = Implementation("planar", _lower, (sums_exactly, _fits_tiles), _KERNELS, slots_for=window_slots)
# They hold the elements of one global window.
WHOLE_PLANES = Implementation(
    "whole_planes",
    _lower,
    (_has_contiguous_windows, sums_exactly),
    _KERNELS,
    needs_vector_kernels=True,
    slots_for=window_slots,
)
# They hold one pixel of several planes, which are transposed first.
GATHERED_PLANES = Implementation(
    "gathered_planes",
    partial(_lower, gather_planes=True),
    (_has_many_small_planes, sums_exactly, partial(_fits_tiles, gather_planes=True)),
    _KERNELS,
    slots_for=window_slots,
)
