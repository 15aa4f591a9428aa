"""The measured targets beside speed against the peers. Name the reports to run, then any patterns for their cases."""

import argparse
import gc
import multiprocessing
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count, product
from pathlib import Path
from timeit import timeit
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

import lanewise as lw
from lanewise import ops

from . import cases, selection
from .cases import Case
from .ours import plain_call, prepare
from .tables import figure
from .tensors import Order, Shape, Tensor
from .timing import Run, best_times, copy_of

TINY = Tensor((8, 8), 16)
ORDERS: tuple[Order, ...] = ("last", "planar")


class Row(NamedTuple):
    what: str
    value: float
    limit: float  # the most that meets the target
    unit: str = "x"
    detail: str = ""


def _ratio(what: str, time: float, base: float, limit: float) -> Row:
    return Row(what, time / base, limit, detail=f"{figure(time)} against {figure(base)} µs")


def call(args: argparse.Namespace) -> Iterator[Row]:
    """The cost of a call on 8x8x16: planned, against np.add(out=); plain, against torch."""
    import torch  # slow to load, and needed only here

    x, functional = TINY.random(0), torch.nn.functional
    t, y = torch.from_numpy(TINY.nc_view(x)), TINY.empty()
    calls: dict[Case, tuple[Run, Run]] = {
        cases.pool(TINY, "max", 2): (lambda: lw.max_pool(x, 2, layout="nhwc"), lambda: functional.max_pool2d(t, 2)),
        cases.pool(TINY, "average", 2): (lambda: lw.avg_pool(x, 2, layout="nhwc"), lambda: functional.avg_pool2d(t, 2)),
        cases.Resize(TINY, (4, 4)): (
            lambda: lw.resize(x, (4, 4), layout="nhwc"),
            lambda: functional.interpolate(t, (4, 4), mode="bilinear"),
        ),
        cases.Binary(TINY, "add"): (lambda: lw.binary("add", x, x), lambda: torch.add(t, t)),
    }
    for case in cases.select(calls, args.patterns):
        runs: list[Run] = [prepare(case, *case.arrays()).run, partial(np.add, x, x, out=y), *calls[case]]
        planned, numpy_add, plain, torch_call = best_times(runs, args.rounds)
        yield _ratio(f"planned {case.name}", planned, numpy_add, 4)
        yield _ratio(f"plain {case.name}", plain, torch_call, 1)


def relu(args: argparse.Namespace) -> Iterator[Row]:
    """A float32 pooling or binary operation with relu, against without."""
    for case in selection.chosen(args):
        if isinstance(case, cases.Pool | cases.Binary) and case.src.dtype == "float32":
            arrays = case.arrays()
            runs = [prepare(case, *arrays, post_ops=chain).run for chain in ([ops.relu()], [])]
            with_relu, without = best_times(runs, args.rounds)
            yield _ratio(case.name, with_relu, without, 1.1)


def relu6(args: argparse.Namespace) -> Iterator[Row]:
    """A pooling, resize or binary operation that ends in clip(0, 6), against one that ends in relu."""
    for case in selection.chosen(args):
        if isinstance(case, cases.Pool | cases.Resize | cases.Binary | cases.ScaledAdd):
            inputs, out = case.arrays()
            before = [op for op in plain_call(case, inputs).keywords.get("post_ops", ()) if op.name != "relu"]
            runs = [prepare(case, inputs, out, post_ops=[*before, op]).run for op in (ops.clip(0, 6), ops.relu())]
            clipped, with_relu = best_times(runs, args.rounds)
            yield _ratio(case.name, clipped, with_relu, 1.1)


def threads(args: argparse.Namespace) -> Iterator[Row]:
    """The time on two threads, against one."""
    for case in selection.chosen(args):
        run, best = prepare(case, *case.arrays()).run, {2: np.inf, 1: np.inf}
        for _, used in product(range(args.rounds), best):
            lw.set_num_threads(used)
            best[used] = min(best[used], *best_times([run], rounds=1))
        must_scale = isinstance(case, cases.Resize) and case.mode == "cubic" and case.size > case.src.size
        yield _ratio(case.name, best[2], best[1], 1 / 1.7 if must_scale else 1.05)


def _tenfold(case: Case) -> Case:
    def grown(size: Shape) -> Shape:
        return (size[0] * 10,) if len(size) == 1 else (*size[:-2], size[-2] * 2, size[-1] * 5)

    if isinstance(case, cases.Resize):
        case = replace(case, size=grown(case.size))
    if isinstance(case, cases.Pool) and case.adaptive:
        case = replace(case, kernel=grown(case.kernel), stride=grown(case.stride))
    return replace(case, src=replace(case.src, size=grown(case.src.size)))


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def _memory_beyond_arrays(case: Case) -> float:
    inputs, out = case.arrays()
    out.fill(0)
    before = _megabytes("VmRSS")
    prepare(case, inputs, out).run()
    return _megabytes("VmHWM") - before


def growth(args: argparse.Namespace) -> Iterator[Row]:
    """At ten times the size: the growth of the time against a copy's, and peak memory beyond the arrays."""
    for case in selection.chosen(args):
        large = _tenfold(case)
        runs = [run for c in (case, large) for run in (prepare(c, *c.arrays()).run, copy_of(c.nbytes))]
        time, copy, large_time, large_copy = best_times(runs, args.rounds)
        ours, theirs = large_time / time, large_copy / copy
        yield Row(case.name, ours / theirs, 1, detail=f"grows {ours:.1f}x against {theirs:.1f}x")
        with multiprocessing.get_context("spawn").Pool(1) as fresh:  # scratch kept from earlier calls would not show
            yield Row(large.name, fresh.apply(_memory_beyond_arrays, (large,)), 16, " MB", "its tables included")


def window(args: argparse.Namespace) -> Iterator[Row]:
    """A stride-1 window 9 wide, against one 3 wide."""
    sources = [Tensor((56, 56), 64, dtype, order) for dtype in ("float32", "float16", "uint8") for order in ORDERS]
    narrower = {cases.pool(s, op, 9, 1, 4): cases.pool(s, op, 3, 1, 1) for op in ("max", "average") for s in sources}
    for case in cases.select(narrower, args.patterns):
        arrays = case.arrays()
        wide, narrow = best_times([prepare(c, *arrays).run for c in (case, narrower[case])], args.rounds)
        yield _ratio(case.name, wide, narrow, 3)


LONG_WINDOWS = (9, 10, 13, 17, 24, 33, 62, 127, 183, 254, 255)
WINDOWED = (
    Tensor((720, 1280), 1),
    Tensor((480, 640), 3),
    Tensor((56, 56), 64),
    Tensor((56, 56), 64, order="planar"),
    Tensor((32, 32), 3),
    Tensor((200_000,), 1),
    Tensor((4000,), 64),
    Tensor((4000,), 64, order="planar"),
    Tensor((48, 64, 64), 1),
    Tensor((16, 28, 28), 16),
)
AVERAGED_AS = {"bool": "float32", "float64": "float32", "int64": "int32"}
AVERAGED = ("float32", "float16", "bfloat16", "int8", "uint8", "int16", "uint16", "int32", *AVERAGED_AS)


def lengths(args: argparse.Namespace) -> Iterator[Row]:
    """A stride-1 average with "same" padding: the slowest window from 9 to 255 wide, against 9."""
    for dtype, shape in product(AVERAGED, WINDOWED):
        source = replace(shape, dtype=dtype)
        if not cases.matches(str(source), args.patterns):
            continue
        x = replace(source, dtype="uint8").random(0).astype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)
        out = np.empty(x.shape, AVERAGED_AS.get(dtype, x.dtype))
        plans = [lw.plan(lw.avg_pool, x, k, 1, "same", layout=source.layout, dtype=out.dtype) for k in LONG_WINDOWS]
        times = best_times([partial(plan, x, out=out) for plan in plans], args.rounds, turn=0.001)
        slowest = int(np.argmax(times))
        yield _ratio(f"{source}, window {LONG_WINDOWS[slowest]}", times[slowest], times[0], 3)


def _as_formula(case: cases.Merge | cases.Normalise) -> Callable[..., Any]:
    resize = partial(lw.resize, size=case.size, layout=case.src.layout, mode=case.mode)
    if isinstance(case, cases.Merge):
        return lambda top, lateral: np.maximum(resize(top) + lateral, 0)
    mean, std = np.array([case.mean, case.std], np.float32)
    return lambda frame: ((resize(frame, dtype=np.float32) / 255 - mean) / std).transpose(0, 3, 1, 2).astype(case.dtype)


def fuse(args: argparse.Namespace) -> Iterator[Row]:
    """A function under lw.fuse, against the plain call with post_ops: within 5% and 5 µs."""
    for case in (*selection.chosen(args), cases.Merge(TINY, (16, 16), "nearest")):
        if isinstance(case, cases.Merge | cases.Normalise):
            (inputs, out), function = case.arrays(), lw.fuse(_as_formula(case))
            runs = [partial(function, *inputs, out=out), partial(plain_call(case, inputs), out=out)]
            fused, by_hand = best_times(runs, args.rounds)
            detail = f"{figure(by_hand)} µs by hand; partitions: {len(function.partitions(*inputs))}"
            yield Row(case.name, fused, by_hand * 1.05 + 5, " µs", detail)


def _compile_seconds(nodes: int) -> float:
    graph = lw.Graph()
    x = graph.input(TINY.shape, np.float32)
    for _ in range(nodes // 5):  # a residual block, so that values have several consumers
        y = lw.max_pool(x, 3, 1, 1, layout="nhwc")
        x = np.maximum(y * np.tanh(y) + x, 0)
    graph.output(x)
    return timeit(graph.compile, gc.enable, number=1)  # the collector is part of what a user waits for


def compile_(args: argparse.Namespace) -> Iterator[Row]:
    """The time to compile a graph, against that for a tenth of the nodes: about ten times, read as up to 13."""
    seconds = {nodes: min(_compile_seconds(nodes) for _ in range(3)) for nodes in (100, 1000, 10_000)}
    for nodes in (1000, 10_000):
        yield _ratio(f"{nodes:,} nodes", seconds[nodes] * 1e6, seconds[nodes // 10] * 1e6, 13)


def retrace(args: argparse.Namespace) -> Iterator[Row]:
    """A fused function that is given a new gain at each call, and so is traced again: less than compiling it anew."""

    def amplify(x: Any, gain: float) -> Any:
        return np.maximum(lw.max_pool(x, 2, layout="nhwc") * gain + 0.5, 0)

    x, fused, gains = TINY.random(0), lw.fuse(amplify), count(2.5)
    runs: list[Run] = [lambda: fused(x, next(gains)), lambda: lw.fuse(amplify)(x, 2.5), lambda: fused(x, 0.25)]
    traced, compiled, proved = best_times(runs, args.rounds)
    yield Row("4 operations", traced, compiled, " µs", f"{figure(proved)} µs if nothing has changed")


REPORTS = {
    f.__name__.rstrip("_"): f for f in (call, relu, relu6, threads, growth, window, lengths, fuse, retrace, compile_)
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    parser.description = "\n".join([str(__doc__), *(f"  {name:9}{f.__doc__}" for name, f in REPORTS.items())])


def main(args: argparse.Namespace) -> int:
    names = [word for word in args.patterns if word in REPORTS]
    args.patterns = [word for word in args.patterns if word not in REPORTS]
    for name in names or REPORTS:
        print(f"{name}: {REPORTS[name].__doc__}")
        for row in REPORTS[name](args):
            verdict = "met" if row.value <= row.limit else "MISSED"
            value, limit = (figure(number) + row.unit for number in (row.value, row.limit))
            print(f"  {verdict:6} {value:>9}, at most {limit:8} {row.what}  {row.detail}".rstrip(), flush=True)
    return 0
