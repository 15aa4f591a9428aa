"""Decides how a chain reads each operand over one region, and lays out its scratch: an `lw_chain`."""

import math

from lanewise._core import c
from lanewise._core.op_table import Opcodes
from lanewise._core.target import Target
from lanewise._core.tensor import Region, Tensor, View
from lanewise._core.types import CODES, ITEMSIZES
from lanewise._lowering.chain import Buffer, Chain, Instruction, Pass, Produced
from lanewise._lowering.scratch import ScratchLayout
from lanewise._lowering.shortcuts import kernel_for
from lanewise._native import ffi

TILE = 2048  # a few tiles of float32 share the first-level cache
_LONG_ROW = 320  # from here on, stopping at each row's end costs less than gathering across it
_MAX_PERIOD = 2048
_MAX_PERIODIC_OPERANDS = 64
_UNTILED = 1 << 40
_INSTRUCTION_BYTES = ffi.sizeof(c.Instruction.ctype())
_END = c.Instruction(code=c.Opcode.END, value=0, data=None)


def bind_chain(chain: Chain, region: Region, target: Target) -> c.Chain:
    return _Binder(region, target).bind(chain)


def period_of(view: View) -> int:
    """The length of a short pattern that the view repeats, or 0."""
    period = math.prod(size for size, _ in view.dims[1:])
    return period if view.dims[0][1] == 0 and period <= _MAX_PERIOD else 0


def _has_long_rows(view: View) -> bool:
    size, stride = view.dims[-1]
    return len(view.dims) > 1 and size >= _LONG_ROW and stride in (0, ITEMSIZES[view.argument.type])


def _is_constant_along_rows(view: View) -> bool:
    return view.dims[-1][1] == 0 and (len(view.dims) == 1 or _has_long_rows(view))


def _is_always_in_place(view: View, type_: str) -> bool:
    dense = view.dims[-1][1] == ITEMSIZES[type_] and (len(view.dims) == 1 or _has_long_rows(view))
    return dense and view.is_native and view.argument.type == type_


class _Binder:
    def __init__(self, region: Region, target: Target) -> None:
        self.region, self.target = region, target
        self.instructions: list[c.Instruction] = []
        self.row = 0
        # Buffers are named here and placed last, once the tile's length is known: (bytes per element, extra elements).
        self.buffers: dict[object, tuple[int, int]] = {}
        # Each binding with the name of its buffer. A thread makes the fixed ones once, and the others for each tile.
        self.fixed: list[tuple[c.Binding, object]] = []
        self.moving: list[tuple[c.Binding, object]] = []

    def bind(self, chain: Chain) -> c.Chain:
        passes = [self._bind_pass(pass_) for pass_ in chain.passes]
        tile = min(TILE if self.buffers else _UNTILED, self.region.size)
        scratch = ScratchLayout()
        scratch.reserve(len(self.instructions) * _INSTRUCTION_BYTES)
        offsets = {name: scratch.reserve(itemsize * (tile + extra)) for name, (itemsize, extra) in self.buffers.items()}
        return c.Chain(
            tile=tile,
            row=self.row,
            scratch_bytes=scratch.size,
            pass_count=len(passes),
            instruction_count=len(self.instructions),
            fixed_count=len(self.fixed),
            produced_type=CODES[chain.produced_type],
            is_bare=chain.is_bare,
            passes=[
                c.Pass(kernel, first, binding + len(self.fixed), count) for kernel, first, binding, count in passes
            ],
            instructions=self.instructions,
            bindings=[
                b._replace(buffer=offsets[name]) if name is not None else b for b, name in self.fixed + self.moving
            ],
            result=chain.result.view(self.region),
        )

    def _bind_pass(self, pass_: Pass) -> c.Pass:
        first_instruction, first_binding, kernel = len(self.instructions), len(self.moving), pass_.kernel
        for position, instruction in enumerate(pass_.instructions):
            self._bind_instruction(instruction, position)
        if kernel == c.PassKernel.REGISTERS:
            kernel = kernel_for(tuple(bound.code for bound in self.instructions[first_instruction:]), self.target)
        self.instructions.append(_END)
        return c.Pass(kernel, first_instruction, first_binding, binding_count=len(self.moving) - first_binding)

    def _bind_instruction(self, instruction: Instruction, position: int) -> None:
        code, operand, type_, value = instruction.code, instruction.operand, instruction.type, instruction.value
        view = operand.view(self.region) if isinstance(operand, Tensor) else None
        for_number = code.number if isinstance(code, Opcodes) else None
        if for_number and isinstance(operand, float):
            code, value = for_number, operand
        elif for_number and view and (instruction.is_exact or _is_constant_along_rows(view)):
            code = for_number
            self._bind_value(view, may_invert=instruction.may_invert, is_exact=instruction.is_exact)
        elif isinstance(operand, (Tensor, Produced, Buffer)):
            is_periodic = bool(view and period_of(view)) and len(self.buffers) < _MAX_PERIODIC_OPERANDS
            if isinstance(code, Opcodes):
                type_ = operand.type if operand.type in code.data and not is_periodic else next(iter(code.data))
                value, code = code.factor or value, code.data[type_]
            self._bind_data(instruction, view, type_, is_periodic, position)
        if isinstance(value, Tensor):
            self._bind_value(value.view(self.region))
            value = 0.0
        assert not isinstance(code, Opcodes)
        self.instructions.append(c.Instruction(code=code, value=value, data=None))

    def _binding(self, access: c.Access, view: View | None = None, type_: str = "float32") -> c.Binding:
        """For the instruction that comes next."""
        index = len(self.instructions)
        return c.Binding(access, index, CODES[type_], may_invert=False, is_exact=False, buffer=0, period=0, view=view)

    def _stop_at_rows(self, view: View) -> None:
        """Each view's rows are a product of the region's last dims, so the shortest divides all the others."""
        if _has_long_rows(view):
            self.row = min(self.row or _UNTILED, view.dims[-1][0])

    def _bind_value(self, view: View, *, may_invert: bool = False, is_exact: bool = False) -> None:
        binding = self._binding(c.Access.CONSTANT, view)._replace(may_invert=may_invert, is_exact=is_exact)
        if len(view.dims) == 1:
            self.fixed.append((binding, None))
        else:
            self._stop_at_rows(view)
            self.moving.append((binding._replace(access=c.Access.PER_ROW), None))

    def _buffer(self, name: object, type_: str, extra: int = 0) -> object:
        self.buffers[name] = max(self.buffers.get(name, (0, 0)), (ITEMSIZES[type_], extra))
        return name

    def _bind_data(
        self, instruction: Instruction, view: View | None, type_: str, is_periodic: bool, position: int
    ) -> None:
        operand = instruction.operand
        if isinstance(operand, Produced | Buffer) and operand.type != type_:
            raise AssertionError(f"{operand} would have to be converted to {type_}")
        if isinstance(operand, Produced):
            self.moving.append((self._binding(c.Access.PRODUCED, None, type_), None))
        elif view is None:
            self.fixed.append((self._binding(c.Access.BUFFER, None, type_), self._buffer(operand, type_)))
        elif is_periodic:
            binding = self._binding(c.Access.PERIODIC, view, type_)._replace(period=period_of(view))
            buffer = self._buffer(("period", binding.instruction), type_, binding.period)
            self.fixed.append((binding._replace(may_invert=instruction.may_invert), buffer))
            self.moving.append((binding, buffer))
        else:
            self._stop_at_rows(view)
            binding = self._binding(c.Access.WRITE if instruction.writes else c.Access.READ, view, type_)
            self.moving.append((binding, None if _is_always_in_place(view, type_) else self._buffer(position, type_)))
