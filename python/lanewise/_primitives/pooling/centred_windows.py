"""Small centred windows over pixels of many channels, by a kernel that takes one pass and makes the borders itself."""

from collections.abc import Iterator

from lanewise._core import c
from lanewise._core.target import Target
from lanewise._core.types import CODES
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.stage import Stage
from lanewise._primitives.pooling.geometry import geometries
from lanewise._primitives.pooling.problem import Pooling
from lanewise._primitives.pooling.square_windows import are_centred, square_stage

_BAND = 40  # rows; neighbouring bands read some of the same, and the kernel goes down a band for each vector
_MAX_BYTES = {3: 1 << 20, 5: 4 << 20}  # by window; the kernel reads in columns, which is slow from far caches
_MAX_HALVED = 8  # results in a row; at stride 2 the kernel saves only the calls for borders
_CROWDED_PITCH = 1024  # pixels that are a multiple of this many bytes apart share few cache sets


def _has_centred_windows(problem: Pooling, target: Target) -> str | None:
    if problem.indices or problem.type not in (("float32", "float16") if problem.is_average else ("float32",)):
        return "needs float32, or averages of float16, without indices"
    if not target.has(c.SLOTS.pool.centred[CODES[problem.type]]):
        return f"the tier has no kernel for {problem.type}"
    if problem.needs_true_quotients:
        return "the averages must be true quotients"
    for geometry in geometries(problem):
        depth, height, width = geometry.windows
        is_dense = geometry.is_in_place and geometry.has_dense_rows
        if geometry.channels < c.LEAST_CHANNELS or not is_dense or not depth.is_identity or depth.count > 1:
            return f"needs two pooled axes, and dense rows of pixels of {c.LEAST_CHANNELS} or more channels"
        halves = problem.is_average and are_centred(height, width, 3, stride=2) and width.count <= _MAX_HALVED
        if not (halves or are_centred(height, width, c.MAX_PIXEL_WINDOW)):
            return "needs centred windows: 3x3 or 5x5 at stride 1, or averages of 3x3 at stride 2 in short rows"
        if width.count < c.PIXEL_STRIP:
            return f"a row has {width.count} results; needs {c.PIXEL_STRIP}"
        if (size := geometry.planes * height.length * width.length * geometry.pixel_bytes) > _MAX_BYTES[width.kernel]:
            return f"the source has {size} bytes; needs up to {_MAX_BYTES[width.kernel]}"
        if width.kernel == 3 and geometry.pixel_bytes * width.stride % _CROWDED_PITCH == 0:
            return f"3x3 windows are faster in order where they are a multiple of {_CROWDED_PITCH} bytes apart"
    _, chain = problem.epilogue_and_chain()
    return None if chain.produced_type == problem.type else "the sums are needed in float32"


def _lower(problem: Pooling, target: Target) -> Iterator[Stage]:
    for geometry in geometries(problem):
        _, height, _ = geometry.windows
        yield square_stage(geometry, min(_BAND, height.count), is_centred=True)


CENTRED_WINDOWS = Implementation(
    "centred_windows", _lower, (_has_centred_windows,), c.SLOTS.pool.centred, needs_vector_kernels=True
)
