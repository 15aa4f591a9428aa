"""Joins the kernels of a schedule that can run as a depthwise block."""

from collections.abc import Callable, Iterator, Sequence

from lanewise._core.target import Target
from lanewise._graph.nodes import Value
from lanewise._graph.partitions import Partition
from lanewise._graph.steps import BlockStep, KernelStep, Work
from lanewise._primitives.product.blocks import Layer, block_of, layer_of

PATTERN = "depthwise_block"


def with_blocks(work: Sequence[Work], is_private: Callable[[Value], bool], target: Target) -> Iterator[Work]:
    """A value `is_private` if one node reads it, and its memory is its own and not the caller's."""
    steps = [each.steps[0] if len(each.steps) == 1 and type(each.steps[0]) is KernelStep else None for each in work]
    layers = [step and layer_of(step.compiled, target) for step in steps]

    def feeds(index: int) -> bool:
        if not 0 <= index < len(work) - 1:
            return False
        step, reader, layer, reading = steps[index], steps[index + 1], layers[index], layers[index + 1]
        if not (step and reader and layer and reading and is_private(value := step.outputs[0])):
            return False
        is_source = reader.inputs[0] is value and value not in reader.inputs[1:]
        return is_source and layer.can_feed(reading, target)

    done = 0
    for index, layer in enumerate(layers):
        if index < done or not (layer and layer.is_depthwise):
            continue
        first = index - 1 if index > done and feeds(index - 1) else index
        end = index + 2 if feeds(index) and _is_pointwise(layers[index + 1]) else index + 1
        if end - first > 1 and (block := block_of([each for each in layers[first:end] if each], target)):
            yield from work[done:first]
            yield _joined(work[first:end], BlockStep(block, [step for step in steps[first:end] if step]))
            done = end
    yield from work[done:]


def _is_pointwise(layer: Layer | None) -> bool:
    return layer is not None and layer.is_pointwise


def _joined(parts: Sequence[Work], step: BlockStep) -> Work:
    partitions = [part.partition for part in parts]
    tier = partitions[0].implementation.partition(":")[0]
    partition = Partition(
        pattern=PATTERN,
        ops=tuple(name for each in partitions for name in each.ops),
        implementation=f"{tier}:{PATTERN}",
        _reason=partitions[-1]._reason,
        _stages=tuple(label for each in partitions for label in each._stages),
    )
    return Work(partition, [node for part in parts for node in part.nodes], [step])
