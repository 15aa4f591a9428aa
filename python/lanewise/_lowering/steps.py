"""Post-ops checked against a result, with each operand laid over the result's axes."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from lanewise._core.arguments import shown
from lanewise._core.layout import Layout
from lanewise._core.op_table import OPS, Definition
from lanewise._core.postop import Saved
from lanewise._core.tensor import Argument, Tensor, tensor_of


class PostOp(NamedTuple):
    """An op as a signature holds it."""

    name: str
    operands: tuple[Argument | Saved, ...]
    axis: int | str | None
    option: Any


class Step(NamedTuple):
    name: str
    operands: tuple[Tensor | Saved | float, ...] = ()  # a float is a constant of the post-op's definition
    option: Any = None

    @property
    def definition(self) -> Definition:
        return OPS[self.name]


def elementary(steps: Iterable[Step]) -> list[Step]:
    """The steps, with each that is made of others replaced by those. A zero point of 0 is left out."""
    found = []
    for step in steps:
        parts = step.definition.parts(step.option, *step.operands) if step.definition.parts else None
        if parts is None:
            found.append(step)
            continue
        for name, operand in parts:
            if not (name == "sub" and isinstance(operand, Tensor) and operand.equals(0)):
                found.append(Step(name, () if operand is None else (operand,)))
    return found


def bind_steps(
    post_ops: tuple[PostOp, ...], result: Argument, layout: Layout, sizes: Mapping[str, int]
) -> tuple[Step, ...]:
    steps, saved = [], set()
    for op in post_ops:
        if missing := [operand for operand in op.operands if isinstance(operand, Saved) and operand not in saved]:
            raise ValueError(f"post_ops: {op.name} reads {missing[0]}, which no earlier step saves")
        if op.name in ("save", "save_condition"):
            saved.add(Saved(op.option))
        axis = None if op.axis is None else _axis_index(op, layout)
        operands = [
            operand if isinstance(operand, Saved) else _bind(op.name, operand, axis, result.spec.shape, layout, sizes)
            for operand in op.operands
        ]
        steps.append(Step(op.name, tuple(operands), op.option))
    return tuple(steps)


def _axis_index(op: PostOp, layout: Layout) -> int:
    letters = [axis for axis in layout.axes if axis.isalpha()]
    if op.axis in letters:
        return letters.index(str(op.axis))
    if isinstance(op.axis, int) and -layout.rank <= op.axis < layout.rank:
        return op.axis % layout.rank
    named = f"a letter of layout '{layout}'" if letters else "a letter, if layout= is given"
    raise ValueError(f"{op.name}: axis must be an index into {layout.rank} axes or {named}; got {shown(op.axis)}")


def _bind(
    name: str, operand: Argument, axis: int | None, shape: tuple[int, ...], layout: Layout, sizes: Mapping[str, int]
) -> Tensor:
    own = operand.spec.shape
    if len(own) == 1 and own != (1,):
        if axis is not None:
            return _along(name, operand, axis, shape, layout, sizes)
        ends_in_channels = layout.axes[-1:] == ("c",) and not layout.block
        if OPS[name].needs_axis or not (len(shape) == 1 or ends_in_channels):
            raise ValueError(
                f"{name}: a 1-D operand of length {own[0]} could lie along any axis of the result {shape}; "
                f"say which with axis=, such as axis='c' or axis=-1"
            )
    if len(own) > len(shape) or any(a not in (1, b) for a, b in zip(own[::-1], shape[::-1], strict=False)):
        raise ValueError(f"{name}: an operand of shape {own} does not broadcast to the result's shape {shape}")
    if axis is not None and len(own) > 1 and OPS[name].instruction:
        raise ValueError(f"{name}: axis= lays out a 1-D operand; got one of shape {own}, which needs no axis=")
    return tensor_of(operand, layout)


def _along(
    name: str, operand: Argument, axis: int, shape: tuple[int, ...], layout: Layout, sizes: Mapping[str, int]
) -> Tensor:
    (length,), (stride,) = operand.spec.shape, operand.spec.strides
    within_block = axis == len(layout.axes)
    expected = layout.block if within_block else sizes.get(layout.axes[axis], 1)
    if length != expected:
        raise ValueError(f"{name}: that axis of the result {shape} needs an operand of length {expected}; got {length}")
    return (
        Tensor(operand, {"c": stride}, layout.block) if within_block else Tensor(operand, {layout.axes[axis]: stride})
    )
