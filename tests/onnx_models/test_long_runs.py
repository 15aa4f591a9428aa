"""A model that serves for long keeps its memory flat, and can be stopped."""

import numpy as np

from support import networks
from support.onnx_files import model_of, node
from support.processes import run_python

MEASURE = """
import gc, numpy as np, lanewise as lw

def megabytes():
    gc.collect()
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmRSS")) / 1024

def run(sizes):
    for size in sizes:
        model(np.ones((1, 3, *size), np.float32))

model = lw.onnx.load({path!r})
run({first})
before = megabytes()
run({then})
print(megabytes() - before)
"""


def growth(folder, first, then):
    """In megabytes. One run's buffers are about 3 of them at 200 by 200."""
    (folder / "model.onnx").write_bytes(networks.network(networks.weights_of()))
    return float(run_python(MEASURE.format(path=str(folder / "model.onnx"), first=first, then=then)))


def test_the_measure_sees_buffers(tmp_path):
    assert growth(tmp_path, [(20, 20)], [(400, 400)]) > 5


def test_memory_is_flat_over_many_runs(tmp_path):
    assert growth(tmp_path, "[(100, 100)] * 3", "[(100, 100)] * 1000") < 0.5


def test_memory_is_flat_over_many_sizes(tmp_path):
    """Once the caches are full."""
    sizes = [(200 - index % 17, 200 - index // 17) for index in range(500)]
    assert growth(tmp_path, sizes[:300], sizes[300:]) < 1.5


def test_ctrl_c_stops_a_run_between_layers(tmp_path):
    """The whole run would take minutes, and the model still works afterwards."""
    nodes = [node("MatMul", [f"x{index}", "w"], [f"x{index + 1}"]) for index in range(1000)]
    data = model_of(nodes, {"x0": (np.float32, ["n", 512])}, {"w": np.eye(512, dtype=np.float32)}, ["x1000"])
    (tmp_path / "model.onnx").write_bytes(data)
    code = f"""
        import os, signal, threading, numpy as np, lanewise.onnx as ort
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
        session, x = ort.InferenceSession({str(tmp_path / "model.onnx")!r}), np.ones((60_000, 512), np.float32)
        session._model.partitions(x)
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            session.run(None, {{"x0": x}})
        except KeyboardInterrupt:
            print("stopped", (session.run(None, {{"x0": x[:1]}})[0] == 1).all())
    """
    assert run_python(code, timeout=60) == "stopped True"
