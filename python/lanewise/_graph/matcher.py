"""The one pattern matcher. It cuts a graph into groups of nodes, each of which becomes one kernel launch.

Only a group's last node may be read from outside it. So nothing that is used outside goes unstored, and since every
way out of a group starts at a node that depends on all the others, no group can be part of a cycle.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from lanewise._core.limits import MAX_POST_OPS
from lanewise._graph.nodes import Axes, Node, Value
from lanewise._graph.readings import EXACT, read
from lanewise._graph.terms import Reading


class Subject:
    """The nodes that the outputs depend on, with what predicates may ask about them."""

    def __init__(self, nodes: Sequence[Node], outputs: Iterable[Value]) -> None:
        self.outputs = set(outputs)
        self.readers: dict[Value, list[Node]] = defaultdict(list)
        self.nodes: list[Node] = []
        for node in reversed(nodes):
            if not (self.outputs.isdisjoint(node.outputs) and self.readers.keys().isdisjoint(node.outputs)):
                self.nodes.append(node)
                for value in node.inputs:
                    self.readers[value].append(node)
        self.nodes.reverse()
        self.claimed: set[Node] = set()
        self.readings: dict[Node, Reading | str] = {}
        for node in self.nodes:
            self.readings[node] = read(node, self.readings)

    def reading(self, node: Node | None) -> Reading | None:
        reading = self.readings[node] if node else None
        return reading if isinstance(reading, Reading) else None


Predicate = Callable[[Node, Subject], str | None]  # gives None, or the reason that the node will not do


class Operation(NamedTuple):
    """A node with one of these names, or whose reading has one of these roles, that passes every check."""

    names: tuple[str, ...]
    checks: tuple[Predicate, ...] = ()

    def is_kind_of(self, node: Node, subject: Subject) -> bool:
        if node.name in self.names:
            return True
        reading = subject.reading(node)
        return reading is not None and f"any {reading.role}" in self.names

    def objection(self, node: Node, subject: Subject) -> str | None:
        for check in self.checks:
            if reason := check(node, subject):
                return reason
        return None


class Repeat(NamedTuple):
    """From `least` to `most` nodes, each like any one of the alternatives."""

    alternatives: tuple[Operation, ...]
    least: int = 1
    most: int = MAX_POST_OPS


class Pattern(NamedTuple):
    """An anchor, then the nodes that read it and each other, in the graph's order and by any operand."""

    name: str
    priority: int
    anchor: Operation
    then: tuple[Repeat, ...]


@dataclass
class Group:
    pattern: str | None
    anchor: Node
    frames: dict[Node, Axes] = field(default_factory=dict)  # how each member's axes lie in the anchor's result
    reason: str = ""  # why it goes no further

    @property
    def nodes(self) -> list[Node]:
        return sorted(self.frames, key=attrgetter("index"))


def partition(subject: Subject, patterns: Sequence[Pattern]) -> list[Group]:
    """Groups in an order in which they can run. A node that no pattern takes is a group of its own."""
    groups: list[Group] = []
    reasons: dict[Node, str] = {}
    for _, equals in groupby(sorted(patterns, key=lambda p: -p.priority), key=lambda p: p.priority):
        rivals = list(equals)
        anchors = {name for pattern in rivals for name in pattern.anchor.names}
        takes_roles = any(name.startswith("any ") for name in anchors)
        for node in subject.nodes:
            for pattern in rivals if takes_roles or node.name in anchors else ():
                if node not in subject.claimed and pattern.anchor.is_kind_of(node, subject):
                    group = _match(pattern, node, subject)
                    if isinstance(group, str):
                        reasons[node] = group
                    else:
                        subject.claimed.update(group.frames)
                        groups.append(group)
    for node in subject.nodes:
        if node not in subject.claimed:
            reading = subject.readings[node]
            reason = reading if isinstance(reading, str) and not node.is_primitive else reasons.get(node, "")
            groups.append(Group(None, node, {node: _own_frame(node)}, reason))
    return sorted(groups, key=lambda group: max([node.index for node in group.frames]))


def _own_frame(node: Node) -> Axes:
    return tuple([None if length == 1 else axis for axis, length in enumerate(node.result.shape)])


def _cost(node: Node) -> int:
    """How many of a chain's steps it takes."""
    return max(len(node.names) - (node.name in ("eltwise", "reorder")), 1)


# The places in a pattern that the nodes so far may have reached: the index of a repeat, and how many it has taken.
_States = set[tuple[int, int]]


def _advanced(states: _States, repeats: Sequence[Repeat], node: Node, subject: Subject) -> _States:
    reached = set()
    for first, count in states:
        for index, repeat in enumerate(repeats[first:], first):
            if count < repeat.most and any(
                each.is_kind_of(node, subject) and not each.objection(node, subject) for each in repeat.alternatives
            ):
                reached.add((index, count + 1))
            if count < repeat.least:
                break
            count = 0
    return reached


def _is_complete(states: _States, repeats: Sequence[Repeat]) -> bool:
    return any(
        all((count if index == first else 0) >= repeat.least for index, repeat in enumerate(repeats[first:], first))
        for first, count in states
    )


def _match(pattern: Pattern, anchor: Node, subject: Subject) -> Group | str:
    """The longest match, or why there is none."""
    if objection := pattern.anchor.objection(anchor, subject):
        return objection
    frames, last = {anchor: _own_frame(anchor)}, anchor
    states: _States = {(0, 0)}
    steps = len(anchor.names) - anchor.is_primitive
    waiting: dict[int, Node] = {}  # nodes outside that read a member
    longest, end, reason = 0, anchor, ""
    while True:
        if not waiting and (anchor.merged_names or _is_complete(states, pattern.then)):
            longest, end = len(frames), last
        reason = _must_be_stored(last, subject) or ""
        if reason:
            break
        waiting |= {reader.index: reader for reader in subject.readers[last.result]}
        node = waiting.pop(min(waiting))
        frame = _frame(node, frames, subject)
        if isinstance(frame, str):
            reason = frame
        elif (steps := steps + _cost(node)) > MAX_POST_OPS:
            reason = f"a chain holds up to {MAX_POST_OPS} steps"
        elif not (states := _advanced(states, pattern.then, node, subject)):
            reason = f"{node.name} does not fit the pattern"
        else:
            frames[node], last = frame, node
            continue
        break
    if not longest:
        return reason if len(frames) == 1 else f"its result has several readers, and {reason}"
    if end is not last:
        reason = f"its result has several readers, and further on {reason}"
    group = Group(pattern.name, anchor, dict(list(frames.items())[:longest]), reason)
    if longest > 1 or not anchor.is_primitive:
        _take_in_operands(group, subject)
    return group


def _must_be_stored(node: Node, subject: Subject) -> str | None:
    result, reading = node.result, subject.reading(node)
    if result in subject.outputs:
        return f"the result of {node.name} is an output"
    if result.type not in EXACT or (reading and reading.is_alone):
        return f"{node.name} works on int32, which float32 does not hold exactly"
    if len(subject.readers[result]) > MAX_POST_OPS:
        return f"a chain holds up to {MAX_POST_OPS} steps"
    return None


def _frame(node: Node, frames: dict[Node, Axes], subject: Subject) -> Axes | str:
    """How a reader of some members lies in the anchor's result, or why it cannot join them."""
    reading = subject.readings[node]
    if isinstance(reading, str):
        return reading
    if node in subject.claimed:
        return f"{node.name} belongs to another partition"
    if reading.is_alone:
        return f"{node.name} works on int32, which float32 does not hold exactly"
    inside = {value: frames[value.node] for value in node.inputs if value.node in frames}
    if reading.axes is not None:
        if list(inside) != [node.inputs[0]] or (node.is_primitive and _rereads_source(node)):
            return f"{node.name} reads it in another order of axes"
        return tuple(None if axis is None else inside[node.inputs[0]][axis] for axis in reading.axes)
    shape, found = node.result.shape, set()
    for value, frame in inside.items():
        added = len(shape) - len(value.shape)
        if (1,) * added + value.shape != shape:
            return f"{node.name} broadcasts it from {value.shape} to {shape}"
        found.add((None,) * added + frame)
    return found.pop() if len(found) == 1 else f"{node.name} reads it in two orders of axes"


def _rereads_source(node: Node) -> bool:
    return any(operand is node.inputs[0] for step in node.args.steps for operand in step.operands)


def _take_in_operands(group: Group, subject: Subject) -> None:
    """Add the element-wise nodes that nothing but the group reads, such as `c * d` in `a * b + c * d`."""
    frames, anchor = group.frames, group.anchor
    if (reading := subject.reading(anchor)) and reading.is_alone:
        return
    steps = sum(map(_cost, frames)) - (anchor.is_primitive and anchor.name not in ("eltwise", "reorder"))
    queue = list({(-value.node.index, id(value), value) for node in frames for value in node.inputs if value.node})
    heapq.heapify(queue)
    while queue:
        value = heapq.heappop(queue)[-1]
        node, readers = value.node, subject.readers[value]
        if node is None or node in frames or node in subject.claimed or _must_be_stored(node, subject):
            continue
        reading = subject.reading(node)
        if reading is None or reading.axes is not None or steps + _cost(node) > MAX_POST_OPS:
            continue
        if not all(_reads_in_step(reader, value, group, subject) for reader in readers):
            continue
        if len(found := {frames[reader] for reader in readers}) == 1:
            frames[node], steps = found.pop(), steps + _cost(node)
            for operand in node.inputs:
                if operand.node and all(operand is not entry[-1] for entry in queue):
                    heapq.heappush(queue, (-operand.node.index, id(operand), operand))


def _reads_in_step(reader: Node, value: Value, group: Group, subject: Subject) -> bool:
    """Whether a member reads each element of the value just where its own result has that index."""
    if reader not in group.frames or (reader is group.anchor and reader.is_primitive):
        return False
    reading = subject.reading(reader)
    return reading is not None and reading.axes is None and reader.result.shape == value.shape
