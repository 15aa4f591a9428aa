"""A graph that has been partitioned, and runs on arrays of its inputs' shapes and types with any strides."""

from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy import ndarray

from lanewise._arrays import as_out
from lanewise._dispatch.cpu import current_isa
from lanewise._graph.buffers import Blocks
from lanewise._graph.executable import Executable, Task
from lanewise._graph.matcher import Subject, partition
from lanewise._graph.nodes import Node, Value, dense_spec
from lanewise._graph.partitions import Partitions
from lanewise._graph.patterns import PATTERNS
from lanewise._graph.rewriting import Kernel
from lanewise._graph.trees import leaves, listed, mapped
from lanewise._spec import Spec, overlaps_itself, spec_of
from lanewise._types import Array, name_of

MAX_BINDINGS = 16  # combinations of tier and strides, for each program


def remember(cache: OrderedDict[Any, Any], key: Any, entry: Any, most: int) -> None:
    """Each step is one atomic dictionary operation, so threads and forks need no lock."""
    cache[key] = entry
    with suppress(KeyError):  # another thread got there first
        while len(cache) > most:
            cache.popitem(last=False)


class Program:
    def __init__(
        self, inputs: Sequence[Value], nodes: Sequence[Node], returns: Any, fuse: bool, blocks: Blocks
    ) -> None:
        """`returns` is what a call returns, with values where its arrays are."""
        self.inputs, self._returns, self._blocks = list(inputs), returns, blocks
        self._outputs = [leaf for leaf in leaves(returns) if type(leaf) is Value]
        subject = Subject(nodes, self._outputs)
        self._tasks: list[Task] = []
        for group in partition(subject, PATTERNS if fuse else ()):
            node = group.anchor
            has_kernel = node.is_primitive or (node.kind == "elementwise" and subject.reading(node))
            self._tasks.append((group, Kernel(group, subject) if has_kernel else None))
        self._is_single = type(returns) is Value and not _is_scalar(returns)
        last = self._tasks[-1][1] if self._tasks else None
        self._fills_out = last is not None and last.outputs == (returns,)
        self._bindings: OrderedDict[Any, Executable] = OrderedDict()
        self._latest: Executable | None = None

    def __call__(self, arrays: Sequence[Array], out: Any) -> Any:
        """The arrays must be exact ndarrays with the inputs' shapes and dtypes."""
        if out is None:
            outputs = self._run(arrays)
            return outputs[0] if self._is_single else self._returned(outputs)
        if self._fills_out:
            target = out if type(out) is ndarray else self._targets(out)[0]
            if self._executable(arrays, target).run(arrays, target, self._blocks):
                return listed(out)[0]
        return self._copied_into(out, arrays)

    def partitions(self, arrays: Sequence[Array] | None = None) -> Partitions:
        """By default, for arrays in C order."""
        if arrays is not None:
            return self._executable(arrays, None).partitions
        specs = list(map(dense_spec, self.inputs))
        key = (current_isa(), None, *[(spec.strides, True) for spec in specs])
        return (self._bindings.get(key) or self._bind(key, specs, None)).partitions

    def latest_partitions(self) -> Partitions:
        return self._latest.partitions if self._latest else self.partitions()

    def _run(self, arrays: Sequence[Array]) -> list[Array]:
        outputs = self._executable(arrays, None).run(arrays, None, self._blocks)
        if outputs is None:
            raise RuntimeError("an array was changed by another thread while a graph was running")
        return outputs

    def _executable(self, arrays: Sequence[Array], out: Array | None) -> Executable:
        signature = None if out is None else (out.shape, out.strides, out.dtype, out.flags.aligned)
        key = (current_isa(), signature, *[(array.strides, array.flags.aligned) for array in arrays])
        self._latest = executable = self._bindings.get(key) or self._bind(key, list(map(spec_of, arrays)), out)
        return executable

    def _bind(self, key: tuple[Any, ...], specs: Sequence[Spec], out: Array | None) -> Executable:
        target = None if out is None else spec_of(self._targets(out)[0])
        executable = Executable(self._tasks, dict(zip(self.inputs, specs)), self._outputs, key[0], target)
        remember(self._bindings, key, executable, MAX_BINDINGS)
        return executable

    def _returned(self, outputs: Sequence[Any], *, as_given: bool = False) -> Any:
        arrays = iter(outputs)

        def filled(leaf: Any) -> Any:
            if type(leaf) is not Value:
                return leaf
            return next(arrays)[()] if _is_scalar(leaf) and not as_given else next(arrays)

        return mapped(self._returns, filled)

    def _targets(self, out: Any) -> list[Array]:
        """The arrays of `out`, checked. None stands for an output that is to be new."""
        given = listed(out)
        if len(given) != len(self._outputs):
            raise ValueError(f"out must hold an array for each of the {len(self._outputs)} results; got {len(given)}")
        targets: list[Any] = [item if item is None and len(given) > 1 else as_out(item) for item in given]
        for target, value in zip(targets, self._outputs):
            if target is None:
                continue
            if target.shape != value.shape:
                raise ValueError(f"out must have the result's shape {value.shape}; got {target.shape}")
            if name_of(target.dtype) != value.type:
                raise ValueError(f"out must have the result's type {value.type}; got {name_of(target.dtype)}")
            if overlaps_itself(spec_of(target)):
                raise ValueError(f"out overlaps itself, with strides {target.strides}; pass an array of its own memory")
        return targets

    def _copied_into(self, out: Any, arrays: Sequence[Array]) -> Any:
        targets, results = self._targets(out), self._run(arrays)
        written = [target for target in targets if target is not None]
        # A result may be a view of an input that `out` is about to change.
        results = [r.copy() if any(np.may_share_memory(r, target) for target in written) else r for r in results]
        for target, result in zip(targets, results):
            if target is not None:
                np.copyto(target.view(result.dtype) if target.dtype.names else target, result)
        given = [result if item is None else item for item, result in zip(listed(out), results)]
        return self._returned(given, as_given=True)


def _is_scalar(value: Value) -> bool:
    """NumPy returns a scalar in the place of a new array without axes."""
    return not value.shape and value.node is not None and value.node.kind in ("elementwise", "general")
