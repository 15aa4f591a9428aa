"""A graph's kernels run in one call of C, from one block of memory."""

import numpy as np

import lanewise as lw
from lanewise._graph.buffers import Arena
from support.arrays import assert_same
from support.dice import random_problems
from support.processes import run_python
from support.products import whole_numbers

X = whole_numbers((16, 16, 16))
WEIGHTS = lw.constant(np.eye(16, dtype=np.float32)[::-1, :, None, None])


def layer(x):
    return lw.conv(x, WEIGHTS, layout="hwc")


def executable_of(step, count):
    graph = lw.Graph()
    y = graph.input(X.shape, X.dtype)
    want = X
    for _ in range(count):
        y, want = step(y), step(want)
    graph.output(y)
    run = graph.compile()
    assert_same(run(X), want)
    return run._program.executable([X], None)


@random_problems
def test_parts_that_are_taken_never_overlap_and_all_come_back(dice):
    arena, taken = Arena(), {}
    for _ in range(200):
        if taken and dice.chance(0.45):
            arena.give_back(start := dice.choice(sorted(taken)))
            del taken[start]
        else:
            size = dice.randint(1, 1000)
            start = arena.take(size)
            assert start % 64 == 0
            assert start + size <= arena.size
            assert all(start + size <= other or other + length <= start for other, length in taken.items())
            taken[start] = size
    for start in taken:
        arena.give_back(start)
    assert arena.take(arena.size) == 0


def test_a_long_chain_is_one_launch_in_two_buffers():
    executable = executable_of(lambda x: layer(x[::-1]), 20)
    assert (len(executable.launches), executable.arena_bytes) == (1, 2 * X.nbytes)


def test_a_residual_is_overwritten_in_place():
    assert executable_of(lambda x: np.clip(layer(layer(x)) + x, -9, 9), 6).arena_bytes == 2 * X.nbytes


def test_a_signal_stops_a_long_run_between_stages():
    """The whole run would take minutes."""
    code = """
        import signal, numpy as np, lanewise as lw
        graph, weights = lw.Graph(), lw.constant(np.eye(2048, dtype=np.float32))
        y = graph.input((2048, 2048), np.float32)
        for _ in range(2000):
            y = y @ weights
        graph.output(y)
        run, x = graph.compile(), np.ones((2048, 2048), np.float32)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        stops = 0
        for _ in range(2):
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            try:
                run(x)
            except KeyboardInterrupt:
                stops += 1
        print(stops, (lw.matmul(x, weights) == 1).all())
    """
    assert run_python(code, timeout=60) == "2 True"
