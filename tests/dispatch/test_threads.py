"""The thread count, and calls from threads and forked children. tests/pool_stress tests the pool itself, in C."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw
from support.processes import run_python

pytestmark = pytest.mark.usefixtures("restore_threads")

# `pool()` is large enough to be shared out; `started()` counts the threads that came after the import.
PRELUDE = """
        import os, threading, numpy as np, lanewise as lw
        x = np.random.default_rng(0).random((4, 112, 112, 32), np.float32)
        pool = lambda: lw.avg_pool(x, 3, stride=1, layout="nhwc")
        at_import = len(os.listdir("/proc/self/task"))
        started = lambda: len(os.listdir("/proc/self/task")) - at_import
        lw.set_num_threads(1)
        expected = pool()
"""


@pytest.mark.parametrize("count", [1, 3, np.int64(7), 1024])
def test_the_count_is_kept(count):
    lw.set_num_threads(count)
    assert lw.get_num_threads() == count


@pytest.mark.parametrize(
    ("count", "error"),
    [(n, ValueError) for n in (0, -1, 1025, 2**70)] + [(n, TypeError) for n in (2.0, "2", None, True)],
)
def test_a_bad_count_changes_nothing(count, error):
    lw.set_num_threads(3)
    with pytest.raises(error, match=r"n must be .*from 1 to 1024; got"):
        lw.set_num_threads(count)
    assert lw.get_num_threads() == 3


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, "1"),
        ({"LANEWISE_NUM_THREADS": "3", "OMP_NUM_THREADS": "5"}, "3"),
        ({"LANEWISE_NUM_THREADS": "", "OMP_NUM_THREADS": "5,2"}, "5"),
        ({"OMP_NUM_THREADS": "many"}, "1"),
        ({"OMP_NUM_THREADS": "5000"}, "1024"),
        ({"LANEWISE_NUM_THREADS": "0"}, "ValueError: LANEWISE_NUM_THREADS must be an integer from 1 to 1024; got '0'"),
    ],
)
def test_the_default_count_when_one_cpu_is_allowed(environment, expected):
    code = f"""
        import os
        os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])
        import lanewise
        print(lanewise.get_num_threads())
    """
    assert run_python(code, **environment) == expected


@pytest.mark.parametrize("imports", ["lanewise, threadpoolctl", "threadpoolctl, lanewise"])
def test_threadpoolctl_sees_and_limits_the_pool(imports):
    code = f"""
        import {imports}
        seen = [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "lanewise"]
        with threadpoolctl.threadpool_limits(2):
            limited = lanewise.get_num_threads()
        print(seen, limited, lanewise.get_num_threads())
    """
    assert run_python(code, LANEWISE_NUM_THREADS="5") == "[5] 2 5"


def test_threadpoolctl_is_optional():
    code = "import sys; sys.modules['threadpoolctl'] = None; import lanewise; print(lanewise.get_num_threads())"
    assert run_python(code, LANEWISE_NUM_THREADS="5") == "5"


def test_workers_start_only_for_large_work_and_within_the_count():
    code = """
        lw.set_num_threads(3)
        lw.avg_pool(x[:1, :4, :4], 3, layout="nhwc")
        after_small = started()
        print(after_small, np.array_equal(pool(), expected), started())
    """
    assert run_python(PRELUDE + code) == "0 True 2"


def test_eight_python_threads_get_the_single_threaded_results(tier):
    arrays = np.random.default_rng(0).random((8, 2, 96, 96, 32), np.float32)

    def pool(x):
        with lw.max_isa(tier):
            return lw.avg_pool(x, 3, stride=1, padding=1, layout="nhwc")

    lw.set_num_threads(1)
    expected = list(map(pool, arrays))
    lw.set_num_threads(4)
    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(lambda x, y: all(np.array_equal(pool(x), y) for _ in range(10)), arrays, expected))


def test_a_child_forked_while_the_pool_is_busy_gets_a_pool_of_its_own():
    code = """
        import signal
        lw.set_num_threads(3)
        done = threading.Event()
        def keep_busy():
            while not done.is_set():
                pool()
        threading.Thread(target=keep_busy).start()
        statuses = set()
        for _ in range(10):
            pool()
            if (child := os.fork()) == 0:
                signal.alarm(30)
                at_import = 1
                os._exit(0 if np.array_equal(pool(), expected) and started() == 2 else 1)
            statuses.add(os.waitpid(child, 0)[1])
        done.set()
        print(statuses)
    """
    assert run_python(PRELUDE + code) == "{0}"


@pytest.mark.skipif(lw.cpu().arch != "x86_64", reason="sets x86's control register")
def test_the_callers_float_mode_is_ignored_and_left_as_it_was():
    code = """
        import ctypes
        libm, environment = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
        def mxcsr():
            libm.fegetenv(environment)
            return environment[7] & ~0x3F
        x[0] *= np.float32(1e-40)
        expected = pool().tobytes()
        environment[7] = hostile = mxcsr() | 0x8040 | 0x4000  # subnormals are zero, and results round up
        libm.fesetenv(environment)
        same = [lw.set_num_threads(count) or pool().tobytes() == expected for count in (1, 3)]
        print(same, mxcsr() == hostile)
    """
    assert run_python(PRELUDE + code) == "[True, True] True"
