"""Hostile calls of the names in `lanewise`."""

import pickle
from functools import partial

import numpy as np

import lanewise as lw
from lanewise import ops

from ..primitives import PRIMITIVES, sample
from .arguments import ARRAYS, WORDS, spec, spoilt, valid_keywords, value_for
from .verdicts import Fault, attempt, parameters_of, prepare

GRAPH_WORDS = ("input", "output", "graph", "argument", "traced")
_SOURCE_IS_NOT_FIRST = ("binary", "weighted_sum", "reduce")


def any_primitive(choices, names=PRIMITIVES):
    primitive = getattr(lw, choices.among([*names, "resize", "resize"]))
    return primitive, list(parameters_of(primitive)), valid_keywords(choices, primitive)


def call_with(valid, choices, function):
    repr(attempt(function, **spoilt(choices, parameters_of(function), valid)))


def call_primitive(choices, primitive):
    attempt(primitive, **spoilt(choices, parameters_of(primitive), valid_keywords(choices, primitive)))


def call_on_an_image(choices, function):
    image = sample(choices.among((np.uint8, np.float32)), (6, 11, 3))
    call_with({"image": image, "boxes": sample(shape=(3, 4)), "size": 4, "layout": "hwc"}, choices, function)


def call_on_a_frame(choices, yuv):
    valid = {"buffer": bytes(200), "format": choices.among(WORDS["format"]), "size": (6, 10)}
    if choices.chance(0.5):
        call_with(valid, choices, yuv)
        return
    frame = yuv(**valid)
    function, sources = choices.among(
        (
            (lw.resize, {"x": frame, "size": 4}),
            (lw.reorder, {"x": frame}),
            (lw.crop_resize, {"image": frame, "boxes": sample(shape=(3, 4)), "size": 4}),
            (lw.warp, {"image": frame, "matrices": np.eye(3), "size": 4}),
        )
    )
    call_with(sources | {"layout": "hwc"}, choices, function)


def set_threads(choices, function):
    call_with({}, choices, function)
    function(2)


def make_plan(choices, function):
    primitive, names, keywords = any_primitive(choices)
    keywords = spoilt(choices, names, keywords)
    if names[0] in ARRAYS and choices.chance(0.4):
        keywords[names[0]] = spec(choices)
    made = attempt(
        function, value_for(choices, "function") if choices.chance(0.05) else primitive, names=names, **keywords
    )
    if repr(pickle.loads(pickle.dumps(made))) != repr(made):
        raise Fault(f"{made!r} differs from its pickle")


def call_plan(choices, make):
    primitive, names, keywords = any_primitive(choices)
    keywords |= {"post_ops": [ops.add(np.ones(1, np.float32))] * choices.below(2)}
    plan = make(primitive, **keywords if "out" in keywords else keywords | {"dtype": np.float32})
    sources = [np.zeros(source.shape, source.dtype) for source in plan.descriptor.sources if source.shape]
    if choices.chance(0.5):
        count = choices.among((1, 1, 1, 0, 2))
        sources[choices.below(len(sources)) :] = [value_for(choices, "x") for _ in range(count)]
    extras = {name: value_for(choices, name) for name in ("out", "operands") if choices.chance(0.4)}
    attempt(plan, *sources, names=names, **extras)


def make_fused(choices, fuse):
    repr(attempt(fuse, choices.among((np.add, value_for(choices, "function")))))


def call_fused(choices, fuse, only_partitions=False):
    primitive, names, keywords = any_primitive(choices)
    keywords, fused = spoilt(choices, names, keywords), fuse(lambda **given: primitive(**given))
    if only_partitions:
        keywords.pop("out", None)
    attempt(fused.partitions if only_partitions else fused, **keywords, names=(*names, *GRAPH_WORDS))


def draw_graph(choices):
    """A graph without outputs, the result of its one primitive, arrays to run it with, and what its errors may name."""
    primitive, names, keywords = any_primitive(choices, [n for n in PRIMITIVES if n not in _SOURCE_IS_NOT_FIRST])
    graph, x = lw.Graph(), keywords[names[0]]
    if choices.chance(0.3):
        keywords = spoilt(choices, names[1:], keywords)
    out, words = keywords.pop("out", None), (*names, *GRAPH_WORDS)
    result = prepare(primitive, **keywords | {names[0]: graph.input(x.shape, x.dtype)}, names=words)
    return graph, result, {"x": x, "out": out}, words


def declare_input(choices, method):
    repr(attempt(method, lw.Graph(), **spoilt(choices, ("shape", "dtype"), {"shape": (2, 3), "dtype": "float32"})))


def declare_output(choices, method):
    graph, result, _, words = draw_graph(choices)
    options = (result, lw.Graph().input(2, np.float32), value_for(choices, "x"))
    attempt(method, graph, *(choices.among(options) for _ in range(choices.below(4))), names=words)


def compile_graph(choices, method):
    graph, result, _, words = draw_graph(choices)
    if not choices.chance(0.1):
        graph.output(*result if isinstance(result, tuple) else [result])
    repr(attempt(method, graph, value_for(choices, "fuse"), names=words))


def call_compiled(choices, method):
    graph, result, arrays, words = draw_graph(choices)
    prepare(graph.output, result, names=words)
    run = prepare(method, graph, not choices.chance(0.2), names=words)
    arrays = spoilt(choices, arrays, arrays) if choices.chance(0.7) else arrays
    attempt(run, *[arrays["x"]] * choices.among((1,) * 10 + (0, 2)), out=arrays["out"], names=words)


SCENARIOS = {
    **dict.fromkeys(PRIMITIVES, (6, call_primitive)),
    "resize": (18, call_primitive),
    "crop_resize": (12, call_on_an_image),
    "resize_argmax": (6, partial(call_with, {"x": sample(), "size": 4, "layout": "nhwc"})),
    "yuv": (9, call_on_a_frame),
    "nms": (4, partial(call_with, {"boxes": sample(shape=(3, 4)), "scores": [1, 3, 2], "iou": 0.5})),
    "resize_geometry": (3, partial(call_with, {"input_size": (6, 11), "size": 4})),
    "constant": (2, partial(call_with, {"array": np.ones((2, 3), np.float32)})),
    "Spec": (3, partial(call_with, {"shape": (2, 3), "dtype": "float32"})),
    "plan": (20, make_plan),
    "plan()": (15, call_plan),
    "explain": (12, make_plan),
    "fuse": (1, make_fused),
    "fuse()": (8, call_fused),
    "fuse().partitions": (2, partial(call_fused, only_partitions=True)),
    "Graph.input": (2, declare_input),
    "Graph.output": (2, declare_output),
    "Graph.compile": (2, compile_graph),
    "Graph.compile()": (6, call_compiled),
    "set_num_threads": (1, set_threads),
    **dict.fromkeys(("Graph", "cpu", "get_num_threads", "max_isa"), (1, partial(call_with, {}))),
}
