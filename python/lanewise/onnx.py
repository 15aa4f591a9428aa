"""Runs ONNX models on lanewise's kernels. Only `Backend` needs the package onnx."""

import importlib.util as _importlib_util
import typing as _typing

from lanewise._onnx.model import load
from lanewise._onnx.session import (
    ExecutionMode,
    GraphOptimizationLevel,
    InferenceSession,
    RunOptions,
    SessionOptions,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)

if _typing.TYPE_CHECKING:
    from lanewise._onnx.backend import Backend

__all__ = [
    "Backend",
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "RunOptions",
    "SessionOptions",
    "get_available_providers",
    "get_device",
    "load",
    "set_default_logger_severity",
]
if _importlib_util.find_spec("onnx") is None:
    __all__.remove("Backend")  # so that `import *` and `help` work


def __getattr__(name: str) -> _typing.Any:
    if name != "Backend":
        raise AttributeError(f"module 'lanewise.onnx' has no attribute {name!r}")
    try:
        from lanewise._onnx.backend import Backend
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{error}; lanewise.onnx.Backend needs pip install onnx", name=error.name) from None
    return Backend


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
