"""The filters: how far each reaches, its values, and their sum over more taps than could be weighed one by one."""

import math

import numpy as np

from lanewise._core.types import Array
from lanewise._primitives.resize.geometry import Placement
from lanewise._primitives.resize.sampling import Sampling

_SAMPLE_COUNTS = (4, 8, 12, 16)


def support(axis: Placement, sampling: Sampling) -> tuple[float, float]:
    """The filter's radius, and how far it is stretched."""
    footprint = float(1 / axis.scale)
    if sampling.mode == "area":
        return (footprint + 1) / 2, 1
    radius = {"linear": 1, "cubic": 2, "lanczos": sampling.lanczos_a}[sampling.mode]
    return radius, max(footprint, 1) if sampling.antialias else 1


def filter_width(axis: Placement, sampling: Sampling) -> int:
    """In taps, wherever they fall."""
    return 2 * math.ceil(math.prod(support(axis, sampling)))


def filter_at(t: Array, radius: float, sampling: Sampling) -> Array:
    a = sampling.cubic_a
    values: Array
    if sampling.mode == "cubic":
        values = np.where(t <= 1, ((a + 2) * t - (a + 3)) * t * t + 1, a * (t - 1) * (t - 2) ** 2)
    elif sampling.mode == "lanczos":
        values = np.sinc(t) * np.sinc(t / radius)
    elif sampling.mode == "area":  # the overlap of a pixel and a footprint, over the most that it can be
        values = np.minimum((radius - t) / min(2 * radius - 1, 1), 1)
    else:
        values = 1 - t
    values[t >= radius] = 0
    return values


def _mean_of_run(first: Array, count: Array, stretch: float, radius: float, sampling: Sampling) -> Array:
    """Over `count` taps from the position `first`, all within one lobe.

    They are the midpoints of `count` equal parts of an interval. By the Euler-Maclaurin formula, the mean at n such
    points is a series in 1 / n**2, so a few small n give it for any other: exactly for polynomials, and to 1e-8 for
    Lanczos. The interval passes the outermost taps by half a step, but no sample does unless `count` is under 16.
    """
    mean = np.zeros(len(first))
    for n in _SAMPLE_COUNTS:
        positions = first[:, None] - 0.5 + count[:, None] * ((np.arange(n) + 0.5) / n)
        share = math.prod((count**-2.0 - m**-2.0) / (n**-2.0 - m**-2.0) for m in _SAMPLE_COUNTS if m != n)
        mean += share * filter_at(np.abs(positions) / stretch, radius, sampling).mean(1)
    few = np.flatnonzero(count < max(_SAMPLE_COUNTS))
    steps = np.arange(max(_SAMPLE_COUNTS))
    values = filter_at(np.abs(first[few, None] + steps) / stretch, radius, sampling)
    mean[few] = (values * (steps < count[few, None])).sum(1) / count[few]
    return mean


def sum_of_taps(start: Array, phase: Array, stretch: float, radius: float, sampling: Sampling) -> Array:
    """For each element, the sum of the stretched filter at j + phase, over all integers j from `start` on."""
    total = np.zeros(len(start))
    for lobe in range(-int(radius), int(radius)):
        low = np.maximum(np.ceil(lobe * stretch - phase), start)
        count = np.ceil((lobe + 1) * stretch - phase) - low
        rows = np.flatnonzero(count > 0)
        if rows.size:
            total[rows] += count[rows] * _mean_of_run(low[rows] + phase[rows], count[rows], stretch, radius, sampling)
    return total
