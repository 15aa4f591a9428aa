"""The other libraries. Each module has a `VERSION`, and `forms(case, inputs, out)`: its ways to do a case.

A peer is held to the fastest of its forms that gives the right result. No peer sees a 1D case: it comes as a picture
of one row, since their tuned code is 2D.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any, NamedTuple

from ..cases import Case, Pool, Resize
from ..tensors import Array
from ..timing import Run

NAMES = {"onednn": "oneDNN", "torch": "torch", "onnxruntime": "ONNX Runtime", "opencv": "OpenCV", "numpy": "NumPy"}


class Form(NamedTuple):
    label: str
    run: Run
    read: Callable[[Any], Array] | None = None  # where `run` cannot write to `out`: the result, from its return value


def refusal(label: str, error: Exception) -> Form:
    """A form that could not be set up. It fails when it is tried, and so leaves the peer's other forms alone."""

    def run() -> None:
        raise error

    return Form(label, run)


def forms_of(peer: ModuleType, case: Case, inputs: Sequence[Array], out: Array) -> Iterator[Form]:
    if len(case.src.size) == 1:
        case = replace(case, src=replace(case.src, size=(1, *case.src.size)))
        if isinstance(case, Pool):
            case = replace(case, kernel=(1, *case.kernel), stride=(1, *case.stride), padding=(0, *case.padding))
        if isinstance(case, Resize):
            case = replace(case, size=(1, *case.size))
    inputs = [array.reshape(tensor.shape) for array, tensor in zip(inputs, case.inputs, strict=True)]
    yield from peer.forms(case, inputs, out.reshape(case.result.shape))
