"""Runs ONNX models of pooling, resizing and element-wise operators on lanewise's kernels. It needs the package onnx."""

try:
    from lanewise._onnx.backend import Backend
    from lanewise._onnx.model import load
except ModuleNotFoundError as _error:
    raise ModuleNotFoundError(f"{_error}; lanewise.onnx needs pip install onnx", name=_error.name) from None

__all__ = ["Backend", "load"]
