"""`bench`: each tier beside NumPy and a copy, and on a whole network, for whoever has a machine that we have not."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import lanewise as lw
from lanewise import ops
from lanewise._command.info import facts
from lanewise._command.network import build_network
from lanewise._core.types import Array

SECONDS_PER_TIMING = 0.15
NETWORK_SIDE = 128
_LEAST_RUNS = 3
_PRECISIONS = ("float32", "float16")


class Job(NamedTuple):
    name: str
    sources: tuple[Array, ...]
    ours: Callable[..., Any]  # takes the sources and `out`
    numpy: Callable[..., Any] | None  # takes the sources; None where NumPy has no short way


def _max_of_windows(x: Array) -> Any:
    """3x3 windows with stride 2 over axes 1 and 2."""
    rows = np.maximum(np.maximum(x[:, :-2:2], x[:, 1:-1:2]), x[:, 2::2])
    return np.maximum(np.maximum(rows[:, :, :-2:2], rows[:, :, 1:-1:2]), rows[:, :, 2::2])


def jobs() -> Iterator[Job]:
    random = np.random.default_rng(0)
    a, b = random.standard_normal((2, 1, 112, 112, 64), np.float32)
    frame = random.integers(0, 256, (720, 1280, 3), np.uint8)
    for x in (a, a.astype(np.float16)):
        pool = partial(lw.max_pool, kernel=3, stride=2, layout="nhwc")
        yield Job(f"max_pool 3x3/2, {x.dtype} nhwc", (x,), pool, _max_of_windows)
        mean = partial(np.mean, axis=(1, 2), keepdims=True)
        yield Job(f"global average, {x.dtype} nhwc", (x,), partial(lw.adaptive_avg_pool, size=1, layout="nhwc"), mean)
    planar = partial(lw.max_pool, kernel=3, stride=2, layout="chw")
    yield Job("max_pool 3x3/2, float32 chw", (a.reshape(64, 112, 112),), planar, _max_of_windows)
    yield Job("add", (a, b), partial(lw.binary, "add"), np.add)
    yield Job("add, relu", (a, b), partial(lw.binary, "add", post_ops=[ops.relu()]), lambda a, b: np.maximum(a + b, 0))
    yield Job("silu", (a,), partial(lw.eltwise, post_ops=[ops.silu()]), lambda x: x / (1 + np.exp(-x)))
    transpose = partial(lw.reorder, layout="nhwc", out_layout="nchw")
    yield Job("reorder nhwc to nchw", (a,), transpose, lambda x: x.transpose(0, 3, 1, 2).copy())
    double = partial(lw.resize, scale=2, layout="nhwc", mode="nearest")
    yield Job("nearest x2, float32 nhwc", (a[:, :56, :56].copy(),), double, lambda x: x.repeat(2, 2).repeat(2, 1))
    yield Job("linear 720p to 224x224, uint8", (frame,), partial(lw.resize, size=224, layout="hwc"), None)
    normalise = [ops.div(255), ops.sub([0.485, 0.456, 0.406], axis="c"), ops.div([0.229, 0.224, 0.225], axis="c")]
    camera = partial(lw.resize, size=640, layout="hwc", out_layout="nchw", fit="pad", post_ops=normalise, dtype="f2")
    yield Job("camera 720p to 640x640 float16", (frame[..., ::-1],), camera, None)
    yield from _products(random)


def _products(random: np.random.Generator) -> Iterator[Job]:
    """Layers of the sizes in classifiers. Their weights are constants, so packing is not timed."""

    def weights(*shape: int) -> Array:
        return random.standard_normal(shape, np.float32) / 32

    def conv(name: str, size: int, channels: int, filters: Array, **window: Any) -> Job:
        x = random.standard_normal((1, size, size, channels), np.float32)
        return Job(name, (x,), partial(lw.conv, weights=lw.constant(filters), layout="nhwc", **window), None)

    yield conv("conv 3x3, 64 to 64 channels", 28, 64, weights(64, 64, 3, 3), padding=1)
    yield conv("conv 3x3/2, 3 to 32 channels", 224, 3, weights(32, 3, 3, 3), stride=2, padding=1)
    yield conv("depthwise 3x3, 144 channels", 56, 144, weights(144, 1, 3, 3), padding=1, groups=144)
    for rows, depth, columns in (196, 384, 384), (1, 1280, 1000):
        a, b = random.standard_normal((rows, depth), np.float32), weights(depth, columns)
        yield Job(
            f"matmul {rows}x{depth} by {depth}x{columns}", (a,), partial(lw.matmul, b=lw.constant(b)), b.__rmatmul__
        )


def _microseconds(run: Callable[[], Any]) -> float:
    """The quickest of many runs."""
    best, runs, deadline = math.inf, 0, time.perf_counter() + SECONDS_PER_TIMING
    while (started := time.perf_counter()) < deadline or runs < _LEAST_RUNS:
        run()
        best, runs = min(best, time.perf_counter() - started), runs + 1
    return round(best * 1e6, 1)


def _measure(job: Job) -> dict[str, Any]:
    out = job.ours(*job.sources)
    times: dict[str, float | None] = {}
    for tier in reversed(lw.cpu().isas):
        with lw.max_isa(tier):
            times[tier] = _microseconds(partial(job.ours, *job.sources, out=out))
    times["numpy"] = _microseconds(partial(job.numpy, *job.sources)) if job.numpy else None
    traffic = sum(array.nbytes for array in (*job.sources, out))
    source, target = np.ones((2, traffic // 2), np.uint8)
    times["copy"] = _microseconds(partial(np.copyto, target, source))
    return {"name": job.name, "shape": job.sources[0].shape, "bytes": traffic, "microseconds": times}


def _measure_network(precision: str) -> dict[str, Any]:
    network, times = build_network(NETWORK_SIDE, precision), {}
    for tier in reversed(lw.cpu().isas):
        with lw.max_isa(tier):
            out = network.run(network.image)  # chooses the kernels and packs the weights
            times[tier] = _microseconds(partial(network.run, network.image, out=out))
    return {
        "precision": precision,
        "shape": network.image.shape,
        "multiply_adds": network.multiply_adds,
        "microseconds": times,
        "gflops": {tier: float(f"{2e-3 * network.multiply_adds / taken:.3g}") for tier, taken in times.items()},
    }


def _line(title: str, cells: Iterable[Any]) -> str:
    return f"{title:<34}" + "".join(f"{cell or '-':>12}" for cell in cells)


def _table(rows: list[dict[str, Any]]) -> str:
    lines = [_line("Microseconds, one thread", rows[0]["microseconds"])]
    lines += [_line(row["name"], row["microseconds"].values()) for row in rows]
    return "\n".join([*lines, "The copy reads and writes as many bytes as the sources and the result hold."])


def _network_table(rows: list[dict[str, Any]]) -> str:
    lines = [_line(f"Network of {rows[0]['multiply_adds'] / 1e6:.0f} M multiply-adds", rows[0]["microseconds"])]
    for row in rows:
        lines.append(_line(f"precision {row['precision']}, microseconds", row["microseconds"].values()))
        lines.append(_line(f"precision {row['precision']}, GFLOP/s", row["gflops"].values()))
    return "\n".join(lines)


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)
    elif text:
        print(text, file=sys.stderr)


def bench(*, as_json: bool) -> str:
    threads, rows, networks, todo = lw.get_num_threads(), [], [], list(jobs())
    steps = len(todo) + len(_PRECISIONS)
    lw.set_num_threads(1)
    try:
        for number, job in enumerate(todo, 1):
            _show_progress(f"[{number}/{steps}] {job.name}")
            rows.append(_measure(job))
        for number, precision in enumerate(_PRECISIONS, len(todo) + 1):
            _show_progress(f"[{number}/{steps}] network, precision {precision}")
            networks.append(_measure_network(precision))
        if as_json:
            return json.dumps({"machine": facts(), "results": rows, "network": networks}, indent=1)
        return f"{_table(rows)}\n\n{_network_table(networks)}"
    finally:
        _show_progress("")
        lw.set_num_threads(threads)
