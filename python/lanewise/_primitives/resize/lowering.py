"""The algorithms of resizing. Each picture takes the first that accepts it, and a call is named after its largest."""

from collections.abc import Iterator, Sequence
from functools import partial

from lanewise._core import c
from lanewise._core.target import Target
from lanewise._dispatch.problem import Implementation, Problem
from lanewise._lowering.chain import Chain
from lanewise._lowering.stage import Stage, chain_stage
from lanewise._primitives.camera.sampler import SAMPLER
from lanewise._primitives.elementwise.moves import move_slots
from lanewise._primitives.resize.nearest import NEAREST
from lanewise._primitives.resize.one_pass_channels import ONE_PASS_CHANNELS
from lanewise._primitives.resize.one_pass_color import ONE_PASS_COLOR
from lanewise._primitives.resize.picture import Picture
from lanewise._primitives.resize.problem import Piece, Resize, SeparableMap
from lanewise._primitives.resize.separable import SEPARABLE

ALGORITHMS = (ONE_PASS_CHANNELS, ONE_PASS_COLOR, NEAREST, SEPARABLE)  # fastest first; each checks and lowers a picture


def _largest(pieces: Sequence[Piece]) -> Picture | None:
    pictures = (piece for piece in pieces if isinstance(piece, Picture))
    return max(pictures, key=lambda picture: picture.region.size, default=None)


def _refusal(algorithm: Implementation, problem: SeparableMap, target: Target) -> str | None:
    if SAMPLER.refusal(problem, target) is None:  # what it takes has no pictures
        return "the source is a YUV frame, or its size is data; needs an array of one size"
    if picture := _largest(problem.pieces()):
        return algorithm.refusal(picture, target)
    return "no pixel is resampled; needs some" if algorithm.checks else None


def _slots_for(algorithm: Implementation, problem: Problem) -> tuple[str, ...]:
    """Its own for the largest picture, and the moves of one that it cannot read and write in place."""
    picture = _largest(problem.pieces()) if isinstance(problem, SeparableMap) else None
    if not picture:
        return ()
    own = algorithm.slots_for(picture) if algorithm.slots_for else algorithm.kernels
    if picture.is_planar:
        return (*own, *move_slots(picture.result.tensor.itemsize))
    return own if picture.is_dense and picture.is_writable else (*own, c.SLOTS.copy_rows)


def _lower(chosen: Implementation, problem: SeparableMap, target: Target) -> Iterator[Stage]:
    result, pieces = problem.result, problem.take_pieces()
    largest = _largest(pieces)
    for piece in pieces:
        if isinstance(piece, Picture):
            accepting = (algorithm for algorithm in ALGORITHMS if algorithm.refusal(piece, target) is None)
            yield from (chosen if piece is largest else next(accepting)).lower(piece, target)
        else:
            region, constant = piece
            yield chain_stage(Chain(result.tensor, constant).finish(result.steps), region, "fill")


def _picks_pixels(problem: SeparableMap) -> bool:
    return isinstance(problem, Resize) and problem.algorithm == "nearest" and not problem.is_backward


IMPLEMENTATIONS = tuple(
    algorithm._replace(
        lower=partial(_lower, algorithm),
        checks=(partial(_refusal, algorithm),),
        moves_bits=_picks_pixels,
        slots_for=partial(_slots_for, algorithm),
    )
    for algorithm in ALGORITHMS
)
