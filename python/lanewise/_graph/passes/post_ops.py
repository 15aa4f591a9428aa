"""Makes post-ops of the steps by numbers that follow a primitive, while the shapes are still open.

The matcher would fuse them too, but again for each shape, and they are most of a model's nodes.
"""

from lanewise._core.limits import MAX_POST_OPS
from lanewise._graph.dataflow import Dataflow
from lanewise._graph.expression import chain
from lanewise._graph.nodes import Node, RecordedOp
from lanewise._graph.readings import read
from lanewise._graph.terms import Reading, Term

_MOST_STEPS = MAX_POST_OPS // 2  # so that the matcher has room for those that need shapes


def merge_post_ops(graph: Dataflow) -> Dataflow:
    sole_readers, merged = graph.sole_readers(), set[Node]()
    for node in graph.nodes:
        if not node.is_primitive or node.name == "eltwise" or not node.result.is_open:
            continue
        while node.result.type == "float32" and (reader := sole_readers.get(node.result)):
            steps = _steps_of(reader)
            if not steps or len(node.names) + len(reader.names) + len(steps) > _MOST_STEPS:
                break
            node.args = node.args._replace(steps=(*node.args.steps, *steps))
            node.names = node.merged_names = (*node.names, *reader.names)
            node.absorb(reader)
            merged.add(reader)
    return graph._replace(nodes=[node for node in graph.nodes if node not in merged])


def _steps_of(node: Node) -> list[RecordedOp]:
    """If it takes its one input through post-ops whose operands are numbers, and gives float32."""
    if node.kind not in ("primitive", "elementwise") or len(node.inputs) > 1 or node.result.type != "float32":
        return []
    reading = read(node, {})
    if not isinstance(reading, Reading) or reading.role not in ("unary", "binary"):
        return []
    start, terms, x = Term("start", ()), [], reading.term
    while type(x) is Term:
        if x.name == "div" or any(type(arg) not in (int, float) for arg in x.args[1:]):  # a quotient's reader matters
            return []
        terms.append(x)
        x = x.args[0]
    if x is not node.inputs[0]:
        return []
    in_order = [start]
    for term in reversed(terms):
        in_order.append(Term(term.name, (in_order[-1], *term.args[1:]), term.option))
    return chain(start, in_order[1:], first_slot=0)
