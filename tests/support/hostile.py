"""Calls every public function with hostile arguments: `python -m support.hostile FIRST_SEED COUNT`.

It runs as a process of its own, under a memory cap. A seed makes one call, so a count of 1 repeats any fault.
"""

import faulthandler
import inspect
import math
import pickle
import random
import re
import signal
import sys
import traceback
import warnings
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import numpy as np

import lanewise as lw
from lanewise import ops
from lanewise._arguments import shown

from .primitives import PRIMITIVES, bound, sample
from .processes import cap_memory

PACKAGE = str(Path(lw.__file__).parent)
SECONDS_FOR_A_CALL = 120
OPS = [getattr(ops, name) for name in dir(ops) if not name.startswith("_")]
TYPES = ("float32", "float16", "uint8", "int8", "int16", "uint16", "int32", "bool", "float64", "int64", ">f4")
SMALL = (1, 1, 2, 2, 3, 4, 5, 7, 11, 33)
INTEGERS = (
    0,
    -1,
    -2,
    64,
    255,
    4097,
    2**20,
    2**31 - 1,
    2**31,
    2**32 - 1,
    2**32,
    2**44,
    2**63,
    -(2**63),
    2**64,
    10**5000,
)
FLOATS = (-0.0, 0.5, -0.5, 1.5, 2.0, 1e-9, 5e-324, 1e-45, 1e9, 1e39, 1e308, -1e308, math.inf, -math.inf, math.nan)
WORDS = {
    "layout": ("nhwc", "NCHW", "cnwh", "ndhw", "dhwc", "hwc", "hw", "w", "nc", "nCw8c", "nChw8c", "nChw16c"),
    "op": ("add", "sub", "mul", "div", "max", "min", "eq", "lt"),
    "mode": ("nearest", "nearest-exact", "linear", "cubic", "area", "lanczos"),
    "fit": ("stretch", "pad", "crop"),
    "like": ("torch", "opencv", "pillow", "onnx"),
    "coordinates": ("half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel", "half_pixel_symmetric"),
    "rounding": ("floor", "ceil", "round_prefer_floor"),
    "padding": ("same", "same_lower", "valid"),
    "axis": ("c", "n", "h", "d", "C", "0"),
    "approximate": ("none", "tanh"),
    "name": lw.cpu().isas,
    "dtype": (*TYPES, "bfloat16", "f4,f4", "(2,)f4", "O", "U0", "M8[s]"),
}
WORDS |= {"out_layout": WORDS["layout"], "layouts": WORDS["layout"]}
FLAGS = ("ceil_mode", "return_indices", "include_padding", "antialias", "exclude_outside")
ARRAYS = ("x", "a", "b", "condition", "grad", "indices", "out", "other")


@lru_cache(maxsize=256)
def parameters_of(function):
    return inspect.signature(function).parameters


def endless_list():
    items = []
    items.append(items)
    return items


def oddities():
    return (
        *(None, True, False, ..., object(), len, int, np.float32, np.float64, np, slice(1), 1j, Fraction(3, 2)),
        *(Fraction(10**400), Decimal(2), np.float16(2), np.uint64(2**63), np.bool_(1), np.longdouble(2), np.str_("hw")),
        *("", "2", "\0", "\ud800", "w" * 100_000, b"", b"hw", bytearray(2), memoryview(b"ab"), np.datetime64(1, "s")),
        *((), [], {}, {2}, {"h": 2}, range(2), range(2**62), iter((2, 2)), [None], [[1], [1, 2]], endless_list()),
        *(
            [2] * 1000,
            np.timedelta64(2),
            np.ma.masked,
            np.void(b"ab"),
            ops.relu,
            ops.relu(),
            np.dtype("f4"),
            np.ndarray,
        ),
    )


def number(dice):
    return dice.choice(dice.choice((SMALL, SMALL, INTEGERS, FLOATS)))


def numbers(dice, depth=2):
    if not depth or dice.random() < 0.4:
        return number(dice)
    if dice.is_subtle:
        return dice.choice(SMALL), number(dice)
    return dice.choice((tuple, list))(numbers(dice, depth - 1) for _ in range(dice.choice((1, 2, 2, 2, 2, 3, 4))))


def array(dice, shape=(2, 6, 11, 5)):
    if dice.random() < 0.4:
        shape = [dice.choice((0, 1, 1, 2, 5, 8, 11)) for _ in range(dice.choice((0, 1, 1, 2, 3, 4, 4, 5)))]
    elif dice.random() < 0.05:
        shape = (1,) * 32
    x = np.asarray(sample(dice.choice(TYPES if dice.random() < 0.9 else ("c8", "O", "U2", "g", "u8", "m8[s]")), shape))
    if x.dtype.kind in "fi" and x.size and dice.random() < 0.3:
        x.flat[dice.randrange(x.size)] = dice.choice((math.nan, math.inf)) if x.dtype.kind == "f" else -128
    return dice.choice((*(x,) * 6, np.flip(x), x.T, np.broadcast_to(x, x.shape), np.ma.array(x), x.tolist()))


def spec(dice):
    """A size that could never be allocated, and can still be planned for."""
    shape = [dice.choice((1, 3, 8, 1000, 2**16, 2**20)) for _ in range(4)]
    while math.prod(shape) > 2**44:
        shape[dice.randrange(4)] = 2
    strides = [dice.choice((0, 1, -4, 2**31, -(2**34), 2**62)) for _ in shape] if dice.random() < 0.3 else None
    return attempt(lw.Spec, shape, dice.choice(TYPES), strides)


def value_for(dice, name):
    if not dice.is_subtle and dice.random() < 0.6:
        return dice.choice((numbers, array, spec, *(lambda _: dice.choice(oddities()),) * 3))(dice)
    if name in WORDS and (name not in ("padding", "axis") or dice.random() < 0.5):
        return dice.choice(WORDS[name])
    if name in ("arrays", "operands"):
        return [array(dice) for _ in range(dice.choice((0, 1, 2, 3, 20)))]
    if name == "post_ops":
        return [post_op(dice) for _ in range(dice.choice((1, 1, 1, 2, 3)))] * dice.choice((1, 1, 1, 16))
    if name == "roi":
        return [sorted((dice.choice((0, 0.5, 1e-9, 5)), number(dice))) for _ in range(2)]
    if name in ("input_shape", "shape"):
        return 2, number(dice), number(dice), 5
    return dice.random() < 0.7 if name in FLAGS else array(dice) if name in ARRAYS else numbers(dice)


def post_op(dice):
    function = dice.choice(OPS)
    parameters = parameters_of(function).values()
    given = {p.name: value_for(dice, p.name) for p in parameters if p.default is p.empty or dice.random() < 0.4}
    return attempt(function, **{name: number(dice) if dice.random() < 0.5 else v for name, v in given.items()})


class Refused(Exception):
    """A call ended in a clear error."""


def brief(value):
    if isinstance(value, list | tuple) and 0 < len(value) < 6 and value[0] is not value:
        return f"[{', '.join(map(brief, value))}]"
    if type(value) is np.ndarray:
        return f"array({value.dtype}, {value.shape}, {value.strides})"
    return repr(value) if type(value).__module__.startswith("lanewise") else shown(value)


def is_clear(error, names):
    """It is the library's own error, it is short, and it names an argument."""
    if isinstance(error, MemoryError):
        return True
    (place,) = traceback.extract_tb(error.__traceback__, -1)
    is_deliberate = place.filename.startswith(PACKAGE) and place.line.startswith("raise ")
    is_named = not names.isdisjoint(re.findall(r"\w+", str(error)))
    return type(error) in (TypeError, ValueError) and is_deliberate and is_named and len(str(error)) < 1000


def attempt(function, /, *args, names=(), **keywords):
    """The result. Raises Refused after a clear error, and AssertionError after any other."""
    out = keywords.get("out")
    held = out.tobytes() if type(out) is np.ndarray else None
    try:
        return function(*args, **keywords)
    except Exception as error:
        words = {*names, *parameters_of(function), getattr(function, "__name__", "plan")}
        if "post_ops" in keywords:
            words |= {"operand", *(op.__name__ for op in OPS)}
        if is_clear(error, words) and (held is None or out.tobytes() == held):
            raise Refused from None
        place = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(PACKAGE)]
        arguments = ", ".join([*map(brief, args), *(f"{name}={brief(value)}" for name, value in keywords.items())])
        where = f"{Path(place[-1].filename).name}:{place[-1].lineno}" if place else "the call"
        raise AssertionError(
            f"{type(error).__name__} at {where}", f"{error!s:.200}\n  {function}({arguments})"
        ) from None


def spoilt(dice, function, keywords):
    names = [name for name in parameters_of(function) if not name.startswith("_")]
    count = min(dice.choice((1, 1, 1, 2, 2, 3, 4)), len(names))
    return keywords | {name: value_for(dice, name) for name in dice.sample(names, count)}


def valid_call(dice):
    x = sample(dice.choice(TYPES[:7]), dice.choice(((2, 6, 11, 5), (2, 1, 40, 5), (1, 9, 1, 1))))
    call = bound(dice.choice([*PRIMITIVES, "resize", "resize"]), x)
    keywords = dict(zip(parameters_of(call.func), call.args)) | call.keywords
    if dice.random() < 0.3:
        keywords["out"] = call()
    return call.func, keywords | ({"dtype": np.float32} if "out" not in keywords and dice.random() < 0.5 else {})


def call_primitive(dice):
    function, keywords = valid_call(dice)
    attempt(function, **spoilt(dice, function, keywords))


def make_plan(dice):
    function, keywords = valid_call(dice)
    names, keywords = list(parameters_of(function)), spoilt(dice, function, keywords)
    if dice.random() < 0.4 and names[0] in ARRAYS:
        keywords[names[0]] = spec(dice)
    if dice.random() < 0.05:
        function = value_for(dice, "function")
    made = attempt(dice.choice((lw.plan, lw.explain)), function, names=names, **keywords)
    assert repr(pickle.loads(pickle.dumps(made))) == repr(made), ("a pickle differs", made)


def call_plan(dice):
    function, keywords = valid_call(dice)
    keywords |= {"post_ops": [ops.add(np.ones(1, np.float32))] * dice.randrange(2)}
    plan = lw.plan(function, **keywords if "out" in keywords else keywords | {"dtype": np.float32})
    sources = [np.zeros(source.shape, source.dtype) for source in plan.descriptor.sources if source.shape]
    if dice.random() < 0.5:
        sources[dice.randrange(len(sources)) :] = [value_for(dice, "x") for _ in range(dice.choice((0, 1, 1, 1, 2)))]
    extras = {name: value_for(dice, name) for name in ("out", "operands") if dice.random() < 0.4}
    attempt(plan, *sources, names=parameters_of(function), **extras)


def call_graph(dice):
    function, keywords = valid_call(dice)
    names, graph = [*parameters_of(function), "input", "output", "graph", "argument", "traced"], lw.Graph()
    keywords = spoilt(dice, function, keywords) if dice.random() < 0.6 else keywords
    out, x = keywords.pop("out", None), keywords.get(names[0])
    if names[0] not in ARRAYS or type(x) is not np.ndarray or dice.random() < 0.5:
        attempt(lw.fuse, value_for(dice, "function") if dice.random() < 0.05 else function)
        attempt(lw.fuse(lambda **given: function(**given)), **keywords, out=out, names=names)
        return
    declared = {"shape": x.shape, "dtype": x.dtype}
    source = attempt(graph.input, **spoilt(dice, graph.input, declared) if dice.random() < 0.2 else declared)
    result = attempt(function, **keywords | {names[0]: source}, names=names)
    attempt(graph.output, value_for(dice, "x") if dice.random() < 0.1 else result, names=names)
    run = attempt(graph.compile, value_for(dice, "antialias") if dice.random() < 0.2 else True, names=names)
    attempt(run, value_for(dice, "x") if dice.random() < 0.3 else x, out=out, names=names)


def call_other(dice):
    function, keywords = dice.choice(
        [
            (lw.Spec, {"shape": (2, 3), "dtype": "float32"}),
            (lw.resize_geometry, {"input_size": (6, 11), "size": 4}),
            (lw.max_isa, {}),
            (lw.set_num_threads, {}),
        ]
    )
    repr(attempt(function, **spoilt(dice, function, keywords)))
    lw.set_num_threads(2)


KINDS = (
    *(call_primitive,) * 6,
    make_plan,
    make_plan,
    call_plan,
    call_graph,
    call_other,
    lambda dice: repr(post_op(dice)),
)


def main(first_seed, count):
    cap_memory()
    warnings.simplefilter("error")
    faulthandler.enable()
    faulthandler.register(signal.SIGALRM, chain=True)
    outcomes = Counter()
    for seed in range(first_seed, first_seed + count):
        print(f"seed {seed}", file=sys.stderr)
        signal.alarm(SECONDS_FOR_A_CALL)
        dice, outcome = random.Random(seed), "results"
        dice.is_subtle = seed % 2  # every value is of the right kind, and so gets past the first checks
        try:
            with lw.max_isa(dice.choice(lw.cpu().isas)):
                dice.choice(KINDS)(dice)
        except Refused:
            outcome = "refusals"
        except AssertionError as fault:
            outcome, details = fault.args
            if outcome not in outcomes:
                print(f"seed {seed}: {outcome}: {details}".encode("ascii", "replace").decode(), flush=True)
        outcomes[outcome] += 1
    print(dict(outcomes))
    return outcomes.keys() != {"results", "refusals"}


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
