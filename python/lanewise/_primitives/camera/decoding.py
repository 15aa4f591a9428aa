"""`reorder` of a YUV frame: its colours at full size."""

from collections.abc import Iterator
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.layout import parse_out_layout
from lanewise._core.spec import Spec
from lanewise._core.target import Target
from lanewise._core.tensor import Argument, Tensor, View
from lanewise._dispatch.problem import Implementation, Result, Signature, describe_result
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.stage import Stage, chain_work
from lanewise._primitives.camera.canvas import canvas_regions, has_channels_last
from lanewise._primitives.camera.encodings import Encoding
from lanewise._primitives.camera.images import describe_image

_PACKINGS = {"yuyv": c.YuvPacking.LUMA_FIRST, "uyvy": c.YuvPacking.CHROMA_FIRST}
_WORK_PER_PIXEL = 8


class Decoding(NamedTuple):
    result: Result
    planes: tuple[Argument, ...]
    encoding: Encoding
    algorithm: str = "copy"
    factors: tuple[float, ...] = ()
    aligned_sources: tuple[Tensor, ...] = ()
    extra_results: tuple[Spec, ...] = ()


def describe_decoding(signature: Signature) -> Decoding:
    layout, out_layout, channels, encoding = signature.options
    if layout is None and out_layout is not None:
        raise ValueError(f"out_layout={out_layout!r} needs the layout that x has now, which is 'hwc'")
    image = describe_image(signature.sources, "x", "hwc" if layout is None else layout, channels, encoding)
    result_layout = image.layout if out_layout is None else parse_out_layout(out_layout, image.layout)
    return Decoding(describe_result(signature, result_layout, image.sizes, "uint8"), image.planes, Encoding(*encoding))


def _bytes_of(plane: Argument) -> View:
    return View(plane, 0, tuple(zip(plane.spec.shape, plane.spec.strides)))


def _lower(problem: Decoding, target: Target) -> Iterator[Stage]:
    result, encoding = problem.result, problem.encoding
    (region,) = canvas_regions(result)
    chain = Chain(result.tensor, Produced("uint8")).finish(result.steps)
    first_chroma = "".join(plane.cell for plane in encoding.planes).replace("y", "")[0]
    packing = c.YuvPacking.PLANAR if len(problem.planes) == 3 else c.YuvPacking.SEMI_PLANAR
    parameters = c.Decode(
        planes=list(map(_bytes_of, problem.planes)),
        packing=_PACKINGS.get(encoding.format, packing),
        is_swapped=encoding.channels[first_chroma] != 0,
        matrix=encoding.coefficients(),
        height=result.sizes["h"],
        width=result.sizes["w"],
        has_channels_last=has_channels_last(result),
    )
    yield Stage(
        c.Driver.DECODE,
        parameters,
        units=parameters.height,
        work=parameters.height * parameters.width * _WORK_PER_PIXEL
        + (0 if chain.is_bare else chain_work(chain, region)),
        region=region,
        chain=chain,
        scratch_bytes=9 * c.DECODE_STRIP,
        kernel=(parameters.packing.name.lower(), "to pixels" if parameters.has_channels_last else "to planes"),
    )


DECODE = Implementation("decode", _lower, kernels=(c.SLOTS.camera.decode,))
