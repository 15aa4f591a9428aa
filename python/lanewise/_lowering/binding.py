"""Decides how a chain reads each operand over one region, and lays out its scratch: the fields of `lw_chain`."""

import math
from typing import Any

from lanewise._core.tensor import Region, Tensor, View
from lanewise._core.types import CODES, CONVERTED, ITEMSIZES
from lanewise._lowering.chain import Buffer, Chain, Instruction, Pass, Produced
from lanewise._native import ffi, lib

TILE = 2048  # a few tiles of float32 share the first-level cache
_LONG_ROW = 320  # from here on, stopping at each row's end costs less than gathering across it
_MAX_PERIOD = 2048
_MAX_PERIODIC_OPERANDS = 64
_UNTILED = 1 << 40

SUFFIXES = dict(zip(CODES, ["F32", "F16", "I8", "U8", "BF16", "I16", "U16", "I32", "BOOL", "F64"], strict=False))
_SCALAR_FORMS = (
    *("LOAD", "ADD", "SUB", "MUL", "DIV", "RSUB", "RDIV", "QUANTIZE", "MAX", "MIN", "PRELU", "SELECT"),
    *("EQ", "NE", "LT", "LE", "GT", "GE"),
)


def rounded_up(size: int) -> int:
    """To whole cache lines."""
    return -(-size // 64) * 64


def bind_chain(chain: Chain, region: Region, tier: str) -> dict[str, Any]:
    return _Binder(chain, region, tier).fields()


def period_of(view: View) -> int:
    """The length of a short pattern that the view repeats, or 0."""
    period = math.prod(size for size, _ in view.dims[1:])
    return period if view.dims[0][1] == 0 and period <= _MAX_PERIOD else 0


def _has_long_rows(view: View) -> bool:
    size, stride = view.dims[-1]
    return len(view.dims) > 1 and size >= _LONG_ROW and stride in (0, ITEMSIZES[view.argument.type])


def _is_always_in_place(view: View, type_: str) -> bool:
    dense = view.dims[-1][1] == ITEMSIZES[type_] and (len(view.dims) == 1 or _has_long_rows(view))
    return dense and view.is_native and view.argument.type == type_


def _data_form(instruction: Instruction, held_as: str) -> tuple[str, str, float | None]:
    """The opcode that takes an operand of that type as data, the type that it reads, and any value that it needs."""
    code = instruction.code
    if code in ("LOAD", "STORE"):
        type_ = "float32" if held_as in CONVERTED else held_as
        return f"{code}_{SUFFIXES[type_]}", type_, None
    if code in ("ADD", "SUB", "ADD_SCALED"):
        type_ = held_as if held_as in ("float16", "int8", "uint8") else "float32"
        return f"ADD_SCALED_{SUFFIXES[type_]}", type_, {"ADD": 1.0, "SUB": -1.0}.get(code)
    if code in ("MUL", "MAX", "MIN") and held_as == "float16":
        return f"{code}_F16", held_as, None
    return {"CONDITION": "END", "QUANTIZE": "DIV"}.get(code, code), instruction.type, None


def _shortcut(codes: list[int]) -> int:
    load, *steps, store = codes
    quantizes = steps in ([lib.LW_QUANTIZE_SCALAR], [lib.LW_QUANTIZE_SCALAR, lib.LW_ROUND, lib.LW_ADD_SCALAR])
    if quantizes and load in (lib.LW_LOAD_F32, lib.LW_LOAD_F16) and store in (lib.LW_STORE_I8, lib.LW_STORE_U8):
        return int(lib.LW_PASS_QUANTIZE)
    if (load, store) == (lib.LW_LOAD_F16, lib.LW_STORE_F16) and steps in ([lib.LW_MAX_F16], [lib.LW_MIN_F16]):
        return int(lib.LW_PASS_EXTREME_F16)
    steps = steps[1:] if steps[:1] == [lib.LW_MUL_SCALAR] else steps
    steps = steps[:-1] if steps[-1:] == [lib.LW_MAX_SCALAR] else steps
    if [load, *steps, store] in (
        [lib.LW_LOAD_I8, lib.LW_ADD_SCALED_I8, lib.LW_STORE_I8],
        [lib.LW_LOAD_U8, lib.LW_ADD_SCALED_U8, lib.LW_STORE_U8],
    ):
        return int(lib.LW_PASS_ADD_BYTES)
    return int(lib.LW_PASS_REGISTERS)


class _Binder:
    def __init__(self, chain: Chain, region: Region, tier: str) -> None:
        self.chain, self.region, self.tier = chain, region, tier
        self.instructions: list[dict[str, Any]] = []
        self.fixed: list[dict[str, Any]] = []
        self.moving: list[dict[str, Any]] = []
        self.row = 0
        # Buffers are named here and placed last, once the tile's length is known: (bytes per element, extra elements).
        self.buffers: dict[object, tuple[int, int]] = {}

    def fields(self) -> dict[str, Any]:
        passes = [self._bind_pass(pass_) for pass_ in self.chain.passes]
        tile = min(TILE if self.buffers else _UNTILED, self.region.size)
        offsets: dict[object, int] = {None: 0}
        end = rounded_up(len(self.instructions) * ffi.sizeof("lw_instruction"))
        for name, (itemsize, extra) in self.buffers.items():
            offsets[name] = end
            end += rounded_up(itemsize * (tile + extra))
        return {
            "tile": tile,
            "row": self.row,
            "scratch_bytes": end,
            "pass_count": len(passes),
            "instruction_count": len(self.instructions),
            "fixed_count": len(self.fixed),
            "produced_type": CODES[self.chain.produced_type],
            "is_bare": self.chain.is_bare,
            "passes": [pass_ | {"first_binding": pass_["first_binding"] + len(self.fixed)} for pass_ in passes],
            "instructions": self.instructions,
            "bindings": [binding | {"buffer": offsets[binding.get("buffer")]} for binding in self.fixed + self.moving],
            "result": self.chain.target.view(self.region),
        }

    def _bind_pass(self, pass_: Pass) -> dict[str, int]:
        first_instruction, first_binding = len(self.instructions), len(self.moving)
        for position, instruction in enumerate(pass_.instructions):
            self._bind_instruction(instruction, pass_.kernel, position)
        kernel = getattr(lib, f"LW_PASS_{pass_.kernel}")
        if kernel == lib.LW_PASS_REGISTERS and self.tier == "avx2":
            kernel = _shortcut([instruction["code"] for instruction in self.instructions[first_instruction:]])
        self.instructions.append({"code": lib.LW_END})
        return {
            "kernel": kernel,
            "first_instruction": first_instruction,
            "first_binding": first_binding,
            "binding_count": len(self.moving) - first_binding,
        }

    def _bind_instruction(self, instruction: Instruction, kernel: str, position: int) -> None:
        code, operand, type_, value = instruction.code, instruction.operand, instruction.type, instruction.value
        view = operand.view(self.region) if isinstance(operand, Tensor) else None
        takes_scalar = kernel == "REGISTERS" and code in _SCALAR_FORMS
        if isinstance(operand, float):
            code, value = f"{code}_SCALAR", operand
        elif view and instruction.is_exact:
            code = f"{code}_SCALAR"
            self._bind_value(view, is_exact=True)
        elif view and takes_scalar and view.dims[-1][1] == 0 and (len(view.dims) == 1 or _has_long_rows(view)):
            code = f"{code}_SCALAR"
            self._bind_value(view, may_invert=instruction.may_invert)
        elif operand is not None:
            is_periodic = view and period_of(view) and len(self.buffers) < _MAX_PERIODIC_OPERANDS
            if kernel == "REGISTERS":
                code, type_, needed = _data_form(instruction, "float32" if is_periodic else operand.type)
                value = value if needed is None else needed
            self._bind_data(instruction, view, type_, bool(is_periodic), position)
        if isinstance(value, Tensor):
            self._bind_value(value.view(self.region))
            value = 0.0
        self.instructions.append({"code": getattr(lib, f"LW_{code}"), "value": value})

    def _stop_at_rows(self, view: View) -> None:
        """Each view's rows are a product of the region's last dims, so the shortest divides all the others."""
        if _has_long_rows(view):
            self.row = min(self.row or _UNTILED, view.dims[-1][0])

    def _bind_value(self, view: View, *, may_invert: bool = False, is_exact: bool = False) -> None:
        binding = {"instruction": len(self.instructions), "may_invert": may_invert, "is_exact": is_exact, "view": view}
        if len(view.dims) == 1:
            self.fixed.append(binding | {"access": lib.LW_ACCESS_CONSTANT})
        else:
            self._stop_at_rows(view)
            self.moving.append(binding | {"access": lib.LW_ACCESS_PER_ROW})

    def _buffer(self, name: object, type_: str, extra: int = 0) -> object:
        self.buffers[name] = max(self.buffers.get(name, (0, 0)), (ITEMSIZES[type_], extra))
        return name

    def _bind_data(
        self, instruction: Instruction, view: View | None, type_: str, periodic: bool, position: int
    ) -> None:
        index, operand = len(self.instructions), instruction.operand
        binding: dict[str, Any] = {"instruction": index, "type": CODES[type_]}
        if isinstance(operand, Produced | Buffer) and operand.type != type_:
            raise AssertionError(f"{operand} would have to be converted to {type_}")
        if isinstance(operand, Produced):
            self.moving.append(binding | {"access": lib.LW_ACCESS_PRODUCED})
        elif isinstance(operand, Buffer):
            self.fixed.append(binding | {"access": lib.LW_ACCESS_BUFFER, "buffer": self._buffer(operand, type_)})
        elif view and periodic:
            period = period_of(view)
            binding |= {"period": period, "buffer": self._buffer(("period", index), type_, period), "view": view}
            self.fixed.append(binding | {"access": lib.LW_ACCESS_PERIODIC, "may_invert": instruction.may_invert})
            self.moving.append(binding | {"access": lib.LW_ACCESS_PERIODIC})
        elif view:
            self._stop_at_rows(view)
            if not _is_always_in_place(view, type_):
                binding["buffer"] = self._buffer(position, type_)
            access = lib.LW_ACCESS_WRITE if instruction.writes else lib.LW_ACCESS_READ
            self.moving.append(binding | {"access": access, "view": view})
