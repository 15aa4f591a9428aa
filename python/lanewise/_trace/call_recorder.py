"""Records one call of a user's function, which may change what it has used before the graph gets to run."""

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise._core.arrays import copy_of, unbroadcast
from lanewise._core.constant import Constant
from lanewise._core.spec import dense_strides, memory_order, spec_of
from lanewise._core.types import Array, DType
from lanewise._graph.buffers import Blocks
from lanewise._graph.keys import constant_key
from lanewise._graph.nodes import Node, Value
from lanewise._graph.recorder import Recorder
from lanewise._graph.trees import leaves
from lanewise._trace.proof import MAX_COMPARED_BYTES, Proof, contents_of, prove
from lanewise._trace.purity import is_pure

_MAX_WATCHED_ARGUMENT = 4096  # bytes. A larger one costs a pass, and may be a buffer that a camera is filling.


class CallRecorder(Recorder):
    def __init__(self, arguments: Sequence[Array], blocks: Blocks) -> None:
        super().__init__()
        self.has_callback = False
        self._blocks = blocks
        self._copies: dict[int, Value] = {}
        self._originals: dict[Value, Array] = {}
        self._watched: list[tuple[Proof, str]] = []  # what cannot be copied, and must therefore stay as it is
        for array in arguments:
            if array.nbytes <= _MAX_WATCHED_ARGUMENT:
                self._watch(array, "an argument under another name")

    def capture(self, array: Array | Constant) -> Value:
        """The array as it is now."""
        if isinstance(array, Constant):
            return super().capture(array)
        earlier = self._copies.get(id(array))
        if earlier is None or not _is_same(earlier.array, array):
            value = self._copies[id(array)] = Value(array.shape, array.dtype, array=self._copy_of(array))
            self._originals[value] = array
        return self._copies[id(array)]

    def _copy_of(self, array: Array) -> Array:
        """A large one is copied at every call, so its memory is kept for the next."""
        if array.nbytes <= MAX_COMPARED_BYTES or 0 in array.strides or array.dtype.hasobject:
            return copy_of(array)
        block = self._blocks.take(array.nbytes)
        strides = dense_strides(array.shape, array.itemsize, memory_order(spec_of(array)))
        copy: Array = np.ndarray(array.shape, array.dtype, block, 0, strides)
        np.copyto(copy, array)
        weakref.finalize(copy, self._blocks.give_back, block)
        return copy

    def add(self, node: Node, dtype: DType | None = None) -> Any:
        results = super().add(node, dtype)
        if node.kind == "general":
            for value in node.outputs:
                if value.base in self._originals:
                    self._watch(self._originals[value.base], f"an array of which numpy.{node.name} gave a view")
            for callback in filter(callable, leaves((node.args, node.kwargs))):
                self.has_callback |= not (is_pure(callback) or constant_key(callback))
                if proof := prove(callback, (), {}):
                    self._watched.append((proof, f"what the function given to numpy.{node.name} reads"))
        return results

    def _watch(self, array: Array, what: str) -> None:
        self._watched.append((Proof((), (contents_of(array),)), what))

    def finish(self) -> None:
        for proof, what in self._watched:
            if not proof.holds():
                raise TypeError(f"changing {what} cannot be traced, as the graph reads it after the function returns")


def _is_same(a: Any, b: Array) -> bool:
    return bool(a.shape == b.shape and a.dtype == b.dtype and unbroadcast(a).tobytes() == unbroadcast(b).tobytes())
