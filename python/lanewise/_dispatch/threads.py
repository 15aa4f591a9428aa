"""How many threads a call may use."""

import operator
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import SupportsIndex

from lanewise._core.arguments import shown
from lanewise._core.c import MAX_THREADS
from lanewise._native import lib


def set_num_threads(n: SupportsIndex) -> None:
    """Let each call use up to `n` threads, from 1 to 1024, its caller included. This holds for the whole process.

    The default is LANEWISE_NUM_THREADS, else OMP_NUM_THREADS, else the number of CPUs the process may run on.
    Results do not depend on it.
    """
    try:
        count = operator.index(n)
    except TypeError:
        count = None
    if count is None or isinstance(n, bool):
        raise TypeError(f"set_num_threads: n must be an integer from 1 to {MAX_THREADS}; got {type(n).__name__}")
    if not 1 <= count <= MAX_THREADS:
        raise ValueError(f"set_num_threads: n must be from 1 to {MAX_THREADS}; got {shown(count)}")
    lib.lw_set_num_threads(count)


def get_num_threads() -> int:
    """The most threads that one call uses, its caller included."""
    return int(lib.lw_get_num_threads())


@contextmanager
def at_most(count: int) -> Iterator[None]:
    """Caps the threads of this thread's calls. 0 is no cap."""
    before = lib.lw_cap_own_threads(count)
    try:
        yield
    finally:
        lib.lw_cap_own_threads(before)


def _default_count() -> int:
    if own := os.environ.get("LANEWISE_NUM_THREADS", "").strip():
        if not (own.isdecimal() and 1 <= int(own) <= MAX_THREADS):
            raise ValueError(f"LANEWISE_NUM_THREADS must be an integer from 1 to {MAX_THREADS}; got {own!r}")
        return int(own)
    # OpenMP's variable lists a count per level of nesting. It is set for other libraries too, so it never raises here.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    inherited = int(outermost) if outermost.isdecimal() else 0
    return min(inherited or len(os.sched_getaffinity(0)), MAX_THREADS)


set_num_threads(_default_count())
