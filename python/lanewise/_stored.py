"""The pickle format. Pickles name `restore` in this module, so neither may ever move.

An object is stored as the public call that made it, and is made again, with a fresh dispatch, where it is loaded.
"""

import importlib
from typing import Any

VERSION = 1

_MAKERS = {
    "spec": ("lanewise._core.spec", "Spec"),
    "op": ("lanewise._core.postop", "restore_op"),
    "constant": ("lanewise._core.constant", "constant"),
    "frame": ("lanewise._primitives.camera.frames", "Frame"),
    "plan": ("lanewise._primitives.plan", "restore_plan"),
    "graph": ("lanewise._trace.graph", "restore_graph"),
    "compiled_graph": ("lanewise._trace.graph", "restore_compiled"),
    "fused": ("lanewise._trace.fused", "fuse"),
    "fused_by_name": ("lanewise._trace.fused", "restore_named"),
    "onnx_model": ("lanewise.onnx", "load"),  # the bytes of its file; no longer written
    "onnx_graph": ("lanewise._onnx.model", "restore_model"),
}

# Python pickles a function or a class by its module's name, so a module that has moved also answers to its old one.
MOVED_MODULES = {
    "lanewise._spec": "lanewise._core.spec",
    "lanewise._postop": "lanewise._core.postop",
    "lanewise._dispatch.plan": "lanewise._primitives.plan",
    "lanewise._graph.fused": "lanewise._trace.fused",
    "lanewise._graph.graph": "lanewise._trace.graph",
}


def reduced(kind: str, *description: Any) -> tuple[Any, ...]:
    """What `__reduce__` returns."""
    return restore, (VERSION, kind, description)


def restore(version: int, kind: str, description: tuple[Any, ...]) -> Any:
    if version > VERSION or kind not in _MAKERS:
        raise ValueError(f"this {kind} was pickled by a newer lanewise (format {version}); upgrade to load it")
    module, maker = _MAKERS[kind]
    return getattr(importlib.import_module(module), maker)(*description)
