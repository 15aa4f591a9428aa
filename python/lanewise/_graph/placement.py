"""Where the parts of concatenations lie, so that their kernels write them in place and nothing is copied."""

from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from lanewise._core.spec import Spec, reshaped, trusted_spec
from lanewise._graph.nodes import Node, Value, parts_of


class Place(NamedTuple):
    """Within the result of the outermost concatenation."""

    whole: Value
    offset: int
    spec: Spec


class Placement:
    def __init__(
        self,
        concatenations: Sequence[Node],
        written: Container[Value],
        returned: Container[Value],
        readers: Mapping[Value, Collection[Node]],
        spec_of_whole: Callable[[Value], Spec],
    ) -> None:
        """`written` are the values that can be made with any strides. Those that are `returned` need their own."""
        self.places: dict[Value, Place] = {}  # of concatenations, and of what is written into them
        self.copies: dict[Node, list[tuple[Value, Place]]] = {}  # the parts that lie elsewhere, and where they go
        self._written, self._returned, self._readers = written, returned, readers
        for node in reversed(concatenations):  # one may be a part of a later one
            if node.result not in self.places:
                self.places[node.result] = Place(node.result, 0, spec_of_whole(node.result))
            self.copies[node] = [(part, place) for part, place in self._parts(node) if not self._claim(part, place)]

    def _parts(self, node: Node) -> Iterator[tuple[Value, Place]]:
        (whole, offset, spec), (parts, axis) = self.places[node.result], parts_of(node)
        for part in parts:
            if part.shape[axis]:
                yield part, Place(whole, offset, trusted_spec(part.shape, spec.dtype, spec.strides))
            offset += part.shape[axis] * spec.strides[axis]

    def _claim(self, value: Value, place: Place) -> bool:
        """Has the value written there, or else the one of which it is a whole view."""
        spec: Spec | None = place.spec
        has_other_readers = len(self._readers[value]) > 1
        while spec and value.node and value not in self._written and value not in self._returned:
            spec, value = _spec_of_source(value.node, spec), value.node.inputs[0]
            has_other_readers |= len(self._readers[value]) > 1
        if spec is None or value not in self._written or value in self._returned or value in self.places:
            return False
        if has_other_readers and not _suits(value, spec):
            return False
        self.places[value] = place._replace(spec=spec)
        return True


def _spec_of_source(view: Node, spec: Spec) -> Spec | None:
    """How the source of a node must lie for its result to have this spec."""
    source = view.inputs[0]
    if view.kind == "reshape":
        return reshaped(spec, source.shape)
    if view.axes is None:
        return None
    strides = dict(zip(view.axes, spec.strides))
    return trusted_spec(
        source.shape, spec.dtype, [strides.get(axis, spec.dtype.itemsize) for axis in range(len(source.shape))]
    )


def _suits(value: Value, spec: Spec) -> bool:
    """Whether the axis that its readers expect innermost is that."""
    axis = -1 if value.innermost is None else value.innermost
    return not value.shape or value.shape[axis] == 1 or spec.strides[axis] == spec.dtype.itemsize
