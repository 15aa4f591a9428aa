"""Whole passes for which a tier may have a faster loop than its interpreter. csrc/interface/chain.h lists them too."""

from collections.abc import Sequence
from itertools import chain, product

from lanewise._core.c import SLOTS, SUM_TERMS, Opcode, PassKernel
from lanewise._core.target import Target


def _programs(*choices: Sequence[Sequence[Opcode]]) -> set[tuple[int, ...]]:
    """Every program that takes one run of opcodes from each choice."""
    return {tuple(chain(*runs)) for runs in product(*choices)}


def _byte_sums(load: Opcode, add: Opcode, store: Opcode) -> set[tuple[int, ...]]:
    scaling, low, high = ([[], [code]] for code in (Opcode.MUL_SCALAR, Opcode.MAX_SCALAR, Opcode.MIN_SCALAR))
    return _programs([[load]], scaling, [[add]], low, high, [[store]])


_SHORTCUTS = {
    PassKernel.QUANTIZE: _programs(
        [[Opcode.LOAD_F32], [Opcode.LOAD_F16]],
        [[Opcode.QUANTIZE_SCALAR], [Opcode.QUANTIZE_SCALAR, Opcode.ROUND, Opcode.ADD_SCALAR]],
        [[Opcode.STORE_I8], [Opcode.STORE_U8]],
    ),
    PassKernel.ADD_BYTES: _byte_sums(Opcode.LOAD_I8, Opcode.ADD_SCALED_I8, Opcode.STORE_I8)
    | _byte_sums(Opcode.LOAD_U8, Opcode.ADD_SCALED_U8, Opcode.STORE_U8),
    PassKernel.EXTREME_F16: _programs([[Opcode.LOAD_F16]], [[Opcode.MAX_F16], [Opcode.MIN_F16]], [[Opcode.STORE_F16]]),
    PassKernel.WEIGHTED_SUM: _programs(
        [[Opcode.LOAD_F32], [Opcode.LOAD_F32, Opcode.MUL_SCALAR]],
        [[Opcode.ADD_SCALED_F32] * later_terms for later_terms in range(1, SUM_TERMS)],
        [[Opcode.STORE_F32]],
    ),
}


def kernel_for(opcodes: tuple[int, ...], target: Target) -> PassKernel:
    """What runs a program of the registers' pass."""
    shortcuts = (kernel for kernel, programs in _SHORTCUTS.items() if opcodes in programs)
    return next((kernel for kernel in shortcuts if target.has(SLOTS.passes[kernel])), PassKernel.REGISTERS)
