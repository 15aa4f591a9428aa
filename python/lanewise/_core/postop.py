"""The object that stands for one post-op."""

from typing import Any, NamedTuple

from lanewise._core.arguments import integer, shown
from lanewise._core.arrays import as_value
from lanewise._core.limits import MAX_POST_OPS, MAX_RANK
from lanewise._core.types import name_of
from lanewise._stored import reduced

SAVE_SLOTS = 8


class Saved(NamedTuple):
    """As an operand: the value that an earlier `save` step of the same chain kept."""

    slot: int


class Op:
    """A step applied to a result before it is stored. The functions of `lanewise.ops` make them."""

    __slots__ = ("_key", "_values")

    def __init__(self, name: str, *values: Any, axis: Any = None, option: Any = None) -> None:
        """`values` are read at each call; `option` is compiled in."""
        if isinstance(axis, str):
            axis = axis.lower()
        elif axis is not None:
            axis = integer(axis, f"{name}: axis", -MAX_RANK, MAX_RANK)
        self._values: tuple[Any, ...] = tuple(
            v if type(v) is Saved else as_value(v, f"the operand of {name}") for v in values
        )
        self._key = (name, axis, option, len(values))

    @property
    def name(self) -> str:
        return self._key[0]

    def _with_values(self, values: Any) -> "Op":
        name, axis, option, _ = self._key
        return Op(name, *values, axis=axis, option=option)

    def __repr__(self) -> str:
        name, axis, option, _ = self._key
        parts = [f"{name_of(v.dtype)}{list(v.shape)}" if hasattr(v, "shape") else repr(v) for v in self._values]
        if name == "clip":  # its option says which bounds it has
            parts, option = [f"{'low' if side == 'max' else 'high'}={part}" for side, part in zip(option, parts)], None
        parts += [repr(option)] * (option is not None) + [f"axis={axis!r}"] * (axis is not None)
        return f"{name}({', '.join(parts)})"

    def __reduce__(self) -> tuple[Any, ...]:
        values = [{"saved": value.slot} if type(value) is Saved else value for value in self._values]
        return reduced("op", *self._key[:3], values)


def restore_op(name: str, axis: Any, option: Any, values: list[Any]) -> Op:
    return Op(name, *(Saved(v["saved"]) if isinstance(v, dict) else v for v in values), axis=axis, option=option)


def as_chain(post_ops: Any) -> tuple[Op, ...]:
    """A checked tuple from a list, a tuple, one op alone or None."""
    if post_ops is None or type(post_ops) is Op:
        return () if post_ops is None else (post_ops,)
    if not isinstance(post_ops, list | tuple):
        raise TypeError(f"post_ops must be a list such as [ops.relu()]; got {shown(post_ops)}")
    if len(post_ops) > MAX_POST_OPS:
        raise ValueError(f"post_ops may hold up to {MAX_POST_OPS} steps; got {len(post_ops)}")
    for op in post_ops:
        if type(op) is not Op:
            raise TypeError(f"post_ops must hold what lanewise.ops returns, such as ops.relu(); got {shown(op)}")
    return tuple(post_ops)
