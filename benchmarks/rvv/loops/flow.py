"""Finds a function's innermost loops, the vector type of each instruction, and the spills."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .disassembly import Function, Instruction

_MULTIPLY_ADD = re.compile(r"vf(w?)n?m(acc|add|sac|sub)\.v[vf]")
_WHOLE_REGISTERS = re.compile(r"v[ls]\dr(e\d+)?\.v")
_LMULS = {"mf8": 1 / 8, "mf4": 1 / 4, "mf2": 1 / 2, "m1": 1, "m2": 2, "m4": 4, "m8": 8}

Edges = dict[int, list[int]]  # between indices of instructions


class VectorType(NamedTuple):
    sew: str  # as in assembly: "e32"
    lmul: str


class Loop(NamedTuple):
    """If the body branches, it holds both ways."""

    function: Function
    body: list[Instruction]
    types: list[VectorType | None]  # before each instruction
    spills: int

    def multiply_adds(self) -> Iterator[tuple[Instruction, VectorType, float]]:
        """Each with its type, and the registers of sums that it works on."""
        for instruction, type_ in zip(self.body, self.types):
            if type_ and (match := _MULTIPLY_ADD.fullmatch(instruction.mnemonic)):
                yield instruction, type_, max(_LMULS[type_.lmul] * (2 if match[1] else 1), 1)

    @property
    def registers(self) -> float:
        return sum(registers for _, _, registers in self.multiply_adds())


def has_target(instruction: Instruction) -> bool:
    return instruction.mnemonic == "j" or bool(re.fullmatch(r"b(eq|ne|[lg][te])[uz]?", instruction.mnemonic))


def _successors(code: Sequence[Instruction]) -> Edges:
    index = {instruction.address: i for i, instruction in enumerate(code)}
    edges: Edges = {}
    for i, instruction in enumerate(code):
        falls_through = instruction.mnemonic not in ("j", "jr", "ret") and i + 1 < len(code)
        edges[i] = [i + 1] if falls_through else []
        if has_target(instruction) and (target := int(instruction.operands[-1], 16)) in index:
            edges[i].append(index[target])
    return edges


def _reversed(edges: Edges) -> Edges:
    result: Edges = {i: [] for i in edges}
    for i, targets in edges.items():
        for target in targets:
            result[target].append(i)
    return result


def _types(code: Sequence[Instruction], successors: Edges, cases: list[int]) -> dict[int, VectorType | None]:
    """Where ways with different types meet, the compiler sets the type again before it matters."""
    types: dict[int, VectorType | None] = {}
    pending: list[tuple[int, VectorType | None]] = [(0, None)]
    while pending:
        i, type_ = pending.pop()
        if i in types and (types[i] or not type_):
            continue
        types[i] = type_
        if code[i].mnemonic in ("vsetvli", "vsetivli"):
            type_ = VectorType(*code[i].operands[2:4])
        pending += [(following, type_) for following in (cases if code[i].mnemonic == "jr" else successors[i])]
    return types


def _back_edges(successors: Edges, roots: list[int]) -> Edges:
    """From each loop's header to the instructions that go back to it."""
    latches: Edges = defaultdict(list)
    is_open: dict[int, bool] = {}
    for root in roots:
        is_open[root], path = True, [(root, iter(successors[root]))]
        while path:
            i, rest = path[-1]
            if (following := next(rest, None)) is None:
                is_open[i] = False
                path.pop()
            elif following not in is_open:
                is_open[following] = True
                path.append((following, iter(successors[following])))
            elif is_open[following]:
                latches[following].append(i)
    return latches


def _innermost_body(header: int, latches: Edges, predecessors: Edges) -> list[int] | None:
    body, pending = {header}, list(latches[header])
    while pending:
        if (i := pending.pop()) not in body:
            if i in latches:
                return None
            body.add(i)
            pending += predecessors[i]
    return sorted(body, key=lambda i: (i < header, i))


def spills(code: Sequence[Instruction]) -> set[int]:
    """The whole-register loads and stores on the stack. Compilers work out such an address just before its use."""
    has_frame_pointer = any(each.mnemonic == "addi" and each.operands[:2] == ("s0", "sp") for each in code[:32])
    always = {"sp", "s0"} if has_frame_pointer else {"sp"}
    on_stack, found = set[str](), set[int]()
    for i, (_, mnemonic, operands) in enumerate(code):
        if _WHOLE_REGISTERS.fullmatch(mnemonic):
            if operands[1].strip("()") in on_stack | always:
                found.add(i)
        elif mnemonic in ("add", "addi", "sub", "mv") and (on_stack | always) & set(operands[1:]):
            on_stack.add(operands[0])
        elif operands and mnemonic not in ("sd", "sw", "sh", "sb") and not has_target(code[i]):
            on_stack.discard(operands[0])
    return found


def innermost_loops(function: Function) -> Iterator[Loop]:
    """Those that have vector instructions."""
    code = function.code
    successors = _successors(code)
    predecessors = _reversed(successors)
    cases = [i for i in range(1, len(code)) if not predecessors[i]]  # which only a table of jumps reaches
    types, spilled, latches = _types(code, successors, cases), spills(code), _back_edges(successors, [0, *cases])
    for header in sorted(latches):
        body = _innermost_body(header, latches, predecessors)
        if body and any(code[i].mnemonic.startswith("v") for i in body):
            yield Loop(function, [code[i] for i in body], [types.get(i) for i in body], len(spilled.intersection(body)))
