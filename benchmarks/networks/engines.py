"""The libraries that run a whole model. Each loads a file, and gives a function from the input to the first output."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..tensors import Array

Model = Callable[[Array], Array]

TOLERANCE = 1e-4  # of the result's norm


def by_lanewise(file: Path, threads: int = 1) -> Model:
    import lanewise as lw

    lw.set_num_threads(threads)
    return lw.onnx.load(file)


def by_onnxruntime(file: Path, threads: int = 1) -> Model:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or its threads spin into the next one's turn
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda x: session.run(None, {name: x})[0]


def by_openvino(file: Path, threads: int = 1) -> Model:
    import openvino

    options = {
        "INFERENCE_PRECISION_HINT": "f32",  # or it picks bfloat16 on CPUs that have it
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # or it takes fewer threads than it is given where two share a core
        "ENABLE_CPU_PINNING": False,  # the others do not pin either
    }
    request = openvino.Core().compile_model(file, "CPU", options).create_infer_request()
    return lambda x: request.infer(x, share_inputs=True)[0]


def relative_error(got: Array, want: Array) -> float:
    if got.shape != want.shape:
        raise ValueError(f"a result has the shape {got.shape}, and the other {want.shape}")
    return float(np.linalg.norm(got.astype(np.float64) - want) / np.linalg.norm(want))


def check_agreement(label: str, got: Array, want: Array, tolerance: float = TOLERANCE) -> None:
    error = relative_error(got, want)
    if not error <= tolerance:  # nor may it be NaN
        raise SystemExit(f"{label} differs from ONNX Runtime by {error:.1e} of the result's norm")
