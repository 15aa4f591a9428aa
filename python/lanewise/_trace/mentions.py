"""Reads from a function's bytecode every name that it could look up, without running it."""

import dis
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType

Path = tuple[str, ...]  # the attributes that directly follow a name, as ("linalg", "norm") follow np

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_GLOBAL_USES = ("LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL")
_CELL_PLUMBING = ("LOAD_CLOSURE", "MAKE_CELL")
_NAME_OPCODES = frozenset(dis.hasname)
_VARIABLE_OPCODES = frozenset(dis.haslocal + dis.hasfree)


@dataclass
class Mentions:
    """A name that is assigned, or that is used as a whole, has the empty path."""

    globals: dict[str, set[Path]] = field(default_factory=lambda: defaultdict(set))
    variables: dict[str, set[Path]] = field(default_factory=lambda: defaultdict(set))  # parameters, locals and cells
    attributes: set[str] = field(default_factory=set)  # those that are looked up on anything else
    compares_identity: bool = False  # with `is`, and not against a constant
    is_complete: bool = True  # False if it also imports, assigns an attribute, or names something in an unknown way


@lru_cache(maxsize=1024)
def mentions_in(code: CodeType) -> Mentions:
    """Those of the code and of the functions and comprehensions within it."""
    found = Mentions()
    instructions = list(dis.get_instructions(code))
    position, previous = 0, ""
    while position < len(instructions):
        instruction = instructions[position]
        name, position = instruction.opname, position + 1
        if name in _GLOBAL_USES or (
            instruction.opcode in _VARIABLE_OPCODES and not _only_shares_cell(instruction, code)
        ):
            # One instruction may name two variables, and then leaves the second on top.
            *others, last = instruction.argval if type(instruction.argval) is tuple else [instruction.argval]
            path, position = _path_at(instructions, position) if "LOAD" in name else ((), position)
            (found.globals if name in _GLOBAL_USES else found.variables)[last].add(path)
            for other in others:
                found.variables[other].add(())
        elif name in _ATTRIBUTE_LOADS:
            found.attributes.add(instruction.argval)
        elif name == "IS_OP":
            found.compares_identity |= previous != "LOAD_CONST" or instruction.is_jump_target
        elif instruction.opcode in _NAME_OPCODES or name == "MATCH_CLASS":
            found.is_complete = False
        previous = name
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            _add_nested(found, mentions_in(constant), constant.co_freevars)
    return found


def _only_shares_cell(instruction: dis.Instruction, code: CodeType) -> bool:
    """Whether it hands a cell to an inner function, whose own mentions then count."""
    is_plain_load = instruction.opname in ("LOAD_FAST", "LOAD_FAST_BORROW")
    is_cell = instruction.argval in code.co_cellvars + code.co_freevars
    return instruction.opname in _CELL_PLUMBING or (is_plain_load and is_cell)


def _path_at(instructions: list[dis.Instruction], position: int) -> tuple[Path, int]:
    """The attributes loaded from here on, and where they end. One that a jump reaches may be another object's."""
    path = []
    while position < len(instructions) and not instructions[position].is_jump_target:
        if instructions[position].opname in _ATTRIBUTE_LOADS:
            path.append(instructions[position].argval)
        elif instructions[position].opname != "EXTENDED_ARG":
            break
        position += 1
    return tuple(path), position


def _add_nested(found: Mentions, nested: Mentions, shared: tuple[str, ...]) -> None:
    for name, paths in nested.globals.items():
        found.globals[name] |= paths
    for name, paths in nested.variables.items():
        if name in shared:
            found.variables[name] |= paths
        else:
            found.attributes.update(*paths)
    found.attributes |= nested.attributes
    found.compares_identity |= nested.compares_identity
    found.is_complete &= nested.is_complete
