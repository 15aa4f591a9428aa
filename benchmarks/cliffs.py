"""Sweep type x layout x channels x kernel or scale, and list what is far slower per byte than its neighbours.

A case's neighbours differ from it in one thing: they have any other type, any other layout, or the next channel count
or variant on either side. It is held against their median.
"""

import argparse
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import median

import ml_dtypes  # noqa: F401 (gives NumPy the name bfloat16)

from . import cases
from .cases import Case, matches
from .ours import prepare
from .tensors import BLOCK, Order, Tensor
from .timing import best_times

TYPES = ("float32", "float16", "bfloat16", "int32", "int16", "uint16", "int8", "uint8")
ORDERS: tuple[Order, ...] = ("last", "planar", "blocked")
CHANNELS = (1, 2, 3, 4, 8, 24, 72, 116, 256)
AXES = ("types", "layouts", "channels", "variants")
ELEMENTS = 150_000  # of a source: enough to dwarf the cost of the call

Variant = Callable[[Tensor], Case]
Point = tuple[int, ...]  # an index on each axis


def _windows(op: str, *windows: tuple[int, int, int]) -> list[Variant]:
    return [partial(cases.pool, op=op, kernel=k, stride=s, padding=p) for k, s, p in windows]


def _resized(kind: type[cases.Resize], mode: str, antialias: bool, factor: float, src: Tensor) -> Case:
    return kind(src, tuple(round(n * factor) for n in src.size), mode, antialias)


def _scales(
    mode: str, *factors: float, antialias: bool = False, kind: type[cases.Resize] = cases.Resize
) -> list[Variant]:
    return [partial(_resized, kind, mode, antialias, factor) for factor in factors]


def _reordered(step: int, src: Tensor) -> Case:
    return cases.Reorder(src, ORDERS[(ORDERS.index(src.order) + step) % len(ORDERS)])


WINDOWS = ((4, 4, 0), (2, 2, 0), (3, 2, 1), (3, 1, 1), (5, 1, 2), (9, 1, 4))  # by rising overlap
SWEEPS: dict[str, Sequence[Variant]] = {
    "max_pool": [partial(cases.global_pool, op="max"), *_windows("max", *WINDOWS)],
    "avg_pool": [partial(cases.global_pool, op="average"), *_windows("average", *WINDOWS)],
    **{f"resize {mode}": _scales(mode, 0.35, 0.5, 1.5, 2) for mode in ("nearest", "linear", "cubic")},
    "resize antialiased": _scales("linear", 0.2, 0.35, 0.5, antialias=True),
    "resize area": _scales("area", 0.35, 0.5),
    "resize + add + relu": [*_scales("nearest", 2, kind=cases.Merge), *_scales("linear", 2, kind=cases.Merge)],
    "binary": [
        *(partial(cases.Binary, op=op) for op in ("add", "max", "mul")),
        partial(cases.Binary, op="mul", per_channel=True),
        cases.ScaledAdd,
    ],
    "weighted_sum": [partial(cases.WeightedSum, count=count) for count in (2, 5)],
    "reorder": [partial(_reordered, 1), partial(_reordered, 2)],
    "reorder quantise": [cases.Quantise],
    "eltwise": [partial(cases.Activation, function=function) for function in ("sigmoid", "gelu")],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help=f"words of: {', '.join(SWEEPS)}")
    parser.add_argument("--factor", type=float, default=3, help="how much slower makes a cliff")
    parser.add_argument("--types", type=lambda text: text.split(","), default=TYPES, help=",".join(TYPES))
    parser.add_argument("-v", "--verbose", action="store_true", help="print every case")


def _source(dtype: str, order: Order, channels: int) -> Tensor:
    src = Tensor((1, 1), channels, dtype, order)
    side = math.isqrt(ELEMENTS // math.prod(src.shape))
    return replace(src, size=(side, side + 3))


def _mostly_padding(case: Case) -> bool:
    return case.src.channels < BLOCK and "blocked" in (case.src.order, case.result.order)


def _grid(variants: Sequence[Variant], types: Sequence[str]) -> dict[Point, Case]:
    axes = (types, ORDERS, CHANNELS, variants)
    points = product(*(range(len(axis)) for axis in axes))
    grid = {
        point: variant(_source(dtype, order, channels))
        for point, (dtype, order, channels, variant) in zip(points, product(*axes), strict=True)
    }
    return {point: case for point, case in grid.items() if not _mostly_padding(case)}


def _measure(case: Case, rounds: int) -> tuple[float, str]:
    """Picoseconds for each byte read or written, and the implementation."""
    run, implementation = prepare(case, *case.arrays())
    return best_times([run], rounds, turn=0)[0] * 1e6 / case.nbytes, implementation


def steps(point: Point, cost: dict[Point, float]) -> Iterator[tuple[float, str]]:
    """How many times dearer the point is than its neighbours, along each axis where it has any."""
    for axis, name in enumerate(AXES):
        here = point[axis]
        places = (here - 1, here + 1) if name in ("channels", "variants") else range(len(TYPES))
        others = [(*point[:axis], place, *point[axis + 1 :]) for place in places if place != here]
        if costs := [cost[other] for other in others if other in cost]:
            yield cost[point] / median(costs), name


def _sweep(name: str, args: argparse.Namespace) -> None:
    grid = _grid(SWEEPS[name], args.types)
    cost, implementations = dict[Point, float](), dict[Point, str]()
    for point, case in grid.items():
        cost[point], implementations[point] = _measure(case, rounds=1)
    for point, case in grid.items():
        if max(steps(point, cost))[0] >= args.factor:  # a second look, since one hiccup makes a false cliff
            cost[point] = min(cost[point], _measure(case, rounds=2)[0])
    worst = {point: max(steps(point, cost)) for point in grid}
    cliffs = sorted((point for point in grid if worst[point][0] >= args.factor), key=lambda point: -worst[point][0])
    print(f"{name}: {len(cliffs)} cliffs in {len(grid)} cases; median {median(cost.values()):.0f} ps a byte")
    for point in grid if args.verbose else cliffs:
        step, axis = worst[point]
        print(f"  {step:5.1f}x across {axis:8} {cost[point]:6.0f} ps  {grid[point].name}  {implementations[point]}")


def main(args: argparse.Namespace) -> int:
    if unknown := set(args.types) - set(TYPES):
        raise SystemExit(f"--types: {sorted(unknown)} unknown; choose from {','.join(TYPES)}")
    if not (names := [name for name in SWEEPS if matches(name, args.patterns)]):
        raise SystemExit(f"no sweep matches {args.patterns}; there are: {', '.join(SWEEPS)}")
    for name in names:
        _sweep(name, args)
    return 0
