"""Makes a call, and judges how it ended."""

import inspect
import re
import sys
import traceback
from functools import lru_cache
from pathlib import Path

import numpy as np
from hypothesis import reject

import lanewise as lw
from lanewise import ops
from lanewise._core.arguments import shown
from lanewise._primitives.camera.lookup import IndexOutOfRange

PACKAGE = str(Path(lw.__file__).parent)
OPS = {name: getattr(ops, name) for name in dir(ops) if not name.startswith("_")}


class Refused(Exception):
    """A call ended in a clear error."""


class Fault(Exception):
    """A call ended in neither a result nor a clear error."""


@lru_cache(maxsize=256)
def parameters_of(function):
    return inspect.signature(function).parameters


def brief(value):
    if isinstance(value, list | tuple) and 0 < len(value) < 6 and value[0] is not value:
        return f"[{', '.join(map(brief, value))}]"
    if type(value) is np.ndarray:
        return f"array({value.dtype}, {value.shape}, {value.strides})"
    if type(value).__name__ in ("Tensor", "Parameter"):
        return f"tensor({value.dtype}, {tuple(value.shape)}, {value.device}, {value.layout}, {value.requires_grad})"
    if type(value).__name__ in ("ModelProto", "NodeProto"):
        return re.sub(r'raw_data: ".{200,}', "...", str(value)).replace("  ", "").replace("\n", " ")
    if inspect.isroutine(value):
        return value.__name__
    return repr(value) if type(value).__module__.startswith("lanewise") else shown(value)


def where(error):
    """The library's innermost line in the traceback."""
    ours = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(PACKAGE)]
    return f"{Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else "the call"


def is_clear(error, words, kinds):
    """It is the library's own error, short, and names an argument; or Python's own for memory or for a path."""
    (place,) = traceback.extract_tb(error.__traceback__, -1)
    if isinstance(error, MemoryError) or place.line.startswith("with open("):
        return True
    if type(error) is IndexError and IndexError in kinds:  # NumPy's own, for the indices given to a Gather
        return where(error).startswith(("launches.py", "routines.py")) and "out of bounds for axis" in str(error)
    is_deliberate = place.filename.startswith(PACKAGE) and place.line.startswith("raise ")
    is_named = not words.isdisjoint(re.findall(r"\w+", str(error)))
    return type(error) in (*kinds, IndexOutOfRange) and is_deliberate and is_named and len(str(error)) < 1000


def attempt(function, /, *args, names=(), also=(), **keywords):
    """The result. Raises Refused after a clear error that left `out` as it was, and Fault after any other.

    `names` are what a message may name beside the function and its parameters, and `also` further types of error.
    """
    out = keywords.get("out")
    held = out.tobytes() if type(out) is np.ndarray else None
    arguments = [*map(brief, args), *(f"{name}={brief(value)}" for name, value in keywords.items())]
    call = f"{brief(function)}({', '.join(arguments)})"
    print(f"calling {call}", file=sys.stderr)
    try:
        return function(*args, **keywords)
    except Exception as error:
        words = {*names, *parameters_of(function), getattr(function, "__name__", "plan")}
        if "post_ops" in keywords:
            words |= {"operand", *OPS}
        if held is not None and out.tobytes() != held:
            raise Fault(f"{call} wrote to out, and then raised {error!r:.200}") from None
        if is_clear(error, words, (TypeError, ValueError, *also)):
            raise Refused from None
        raise Fault(f"{call} raised {error!r:.200} at {where(error)}") from None


def prepare(function, /, *args, **keywords):
    """A call on the way to the one under test. It is judged too, but a refusal ends the example uncounted."""
    try:
        return attempt(function, *args, **keywords)
    except Refused:
        reject()
