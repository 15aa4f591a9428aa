"""Timing in turns, so that a busy or throttled machine slows every contestant alike."""

from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from timeit import Timer

import numpy as np

from .tensors import Tensor

Run = Callable[[], object]

ROUNDS = 7
TURN_SECONDS = 0.002  # short, so that some turn escapes the scheduler


def best_times(runs: Sequence[Run], rounds: int = ROUNDS, turn: float = TURN_SECONDS) -> list[float]:
    """Each run's microseconds a call, in its best turn."""
    timers = [Timer(run) for run in runs]
    best = [timer.timeit(1) for timer in timers]
    order, rng = list(range(len(runs))), Random(0)
    for _ in range(rounds):
        rng.shuffle(order)  # whoever always followed the same contestant would inherit the same cache
        for i in order:
            calls = max(1, int(turn / best[i]))
            timers[i].timeit(max(calls, 2))  # one call does not win the last-level cache back
            best[i] = min(best[i], timers[i].timeit(calls) / calls)
    return [seconds * 1e6 for seconds in best]


def copy_of(nbytes: int) -> Run:
    """A copy that reads and writes `nbytes` in all: what a memory-bound operation could reach."""
    half = Tensor((nbytes // 2,), 1, "uint8")
    return partial(np.copyto, half.empty(), half.random(0))
