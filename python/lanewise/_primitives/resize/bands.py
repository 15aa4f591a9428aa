"""What the stages of all algorithms share: the rows in a band, its tile, and the place of the result."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.tensor import Dim
from lanewise._core.types import ITEMSIZES
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.epilogue import Epilogue
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.scratch import ScratchLayout
from lanewise._lowering.stage import Stage, chain_work
from lanewise._primitives.resize.filter_tables import Horizontal
from lanewise._primitives.resize.output import Output
from lanewise._primitives.resize.picture import Picture, count

# In elements. A few rows of a strip share the first-level cache; so does a band that goes through a tile.
STRIP = 4096
BAND = 4096
LARGEST_TILE = 1 << 16
SLACK_BYTES = 128  # that a kernel may touch past a part of the scratch
_PLANAR_RUN = 256  # pixels of each channel for one run of the chain
_WORK_PER_CYCLE = 16


def tile_elements(picture: Picture, usual: int) -> int:
    return min(max(usual, _PLANAR_RUN * picture.pixels.size), LARGEST_TILE) if picture.is_planar else usual


def writes_in_place(picture: Picture, output: Output) -> bool:
    """Whether a band needs no tile."""
    return output.is_direct and not picture.is_planar


def band_rows(picture: Picture, output: Output, written: int, buffered: int = 0) -> int:
    """For rows of which this many elements are written, and this many are kept in buffers before that."""
    tile = tile_elements(picture, BAND)
    rows = (LARGEST_TILE if writes_in_place(picture, output) else tile) // written
    return max(min(rows, tile // max(buffered, 1), c.RESIZE_MAX_ROWS, picture.rows.size), 1)


class Bands(NamedTuple):
    """How an algorithm makes a picture."""

    algorithm: c.ResizeAlgorithm
    horizontal: Horizontal
    taps: Mapping[str, c.Taps]  # of the outer axes and the rows
    output: Output
    rows: int  # in a band
    cycles: float  # for one plane
    kernel: Sequence[str]  # for the label
    nearest: c.ResizeNearest | None = None
    separable: c.ResizeSeparable | None = None


def _parameters(picture: Picture, bands: Bands, scratch: ScratchLayout) -> c.Resize:
    result, output, strips = picture.result.tensor, bands.output, bands.horizontal.strips
    dims, addend = (*picture.outer, picture.rows), output.epilogue and output.epilogue.addend
    tile_bytes = 0 if writes_in_place(picture, output) else bands.rows * strips.written * ITEMSIZES[output.type]

    def elements(inner: Sequence[Dim]) -> int:
        return math.prod(map(picture.length, inner)) * picture.pixels.row

    *outer, rows = (
        c.ResizeAxis(
            size=dim.size, step=elements(dims[i + 1 :]), stride=picture.strides[dim], taps=bands.taps.get(dim.axis)
        )
        for i, dim in enumerate(dims)
    )
    columns = c.ResizeColumns(
        width=picture.width,
        strip=strips.size,
        pixel=picture.pixels.size,
        span=strips.read,
        begins=strips.begins,
        taps=bands.horizontal.taps,
        tables=bands.horizontal.tables,
    )
    return c.Resize(
        algorithm=bands.algorithm,
        source=picture.view,
        plane_step=elements(dims),
        outer_count=len(outer),
        outer_size=count(picture.outer),
        band=bands.rows,
        outer=outer,
        rows=rows,
        columns=columns,
        is_planar=picture.is_planar,
        is_direct=output.is_direct,
        result_pitch=result.stride(picture.rows),
        channel_pitch=result.stride(picture.pixel[0]) if picture.pixel else 0,
        addend_pitch=addend.stride(picture.rows) if addend else 0,
        tile_at=scratch.reserve(tile_bytes),
        planes_at=scratch.reserve(tile_bytes if picture.is_planar else 0),
        nearest=bands.nearest,
        separable=bands.separable,
    )


def band_stage(picture: Picture, bands: Bands, scratch: ScratchLayout | None = None) -> Stage:
    """`scratch` holds the algorithm's own buffers, if it has any."""
    scratch, output = scratch or ScratchLayout(SLACK_BYTES), bands.output
    parameters = _parameters(picture, bands, scratch)
    steps = () if output.is_direct else picture.result.steps
    chain = Chain(picture.result.tensor, Produced(output.type)).finish(steps)
    epilogue, pixel = output.epilogue or Epilogue(), picture.region.with_dims(picture.pixel)
    planes = count(picture.planes) * count(picture.outer)
    return Stage(
        c.Driver.RESIZE,
        parameters,
        units=planes * len(bands.horizontal.strips.begins) * picture.rows.size,
        work=planes * bands.cycles * _WORK_PER_CYCLE + chain_work(chain, picture.region),
        region=picture.region,
        chain=chain,
        epilogue=output.epilogue and epilogue.operands(picture.region, lambda operand: operand.view(pixel)),
        scratch_bytes=scratch.size,
        temporary_bytes=picture.temporary_bytes,
        algorithm=bands.algorithm.name.lower(),
        kernel=(*those_that_hold(outer_axes=picture.outer), *bands.kernel, *those_that_hold(planes=picture.is_planar)),
        chain_stands_by=bool(epilogue.affine),
    )
