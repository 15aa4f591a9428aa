"""usage: generate_binding.py FILE...

For a FILE that ends in .c, writes the source of lanewise._native, which exposes everything that lanewise.h declares.
For one that ends in .py, writes lanewise._core.c: those enums and structs as typed Python, and the kernels' slots.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cffi

CSRC = Path(__file__).resolve().parents[1]
PREAMBLE = '''"""Generated from the headers in csrc/, where each name is explained."""

from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from lanewise._native import ffi

if TYPE_CHECKING:
    from lanewise._core import tensor, types
'''


def declarations(header: Path, seen: set[Path]) -> str:
    """The header with its quoted includes expanded, each once, and without what cffi cannot read."""
    if header in seen:
        return ""
    seen.add(header)

    def expand(directive: re.Match[str]) -> str:
        include = re.match(r'#\s*include\s*"(.+?)"', directive[0])
        return declarations(CSRC / include[1], seen) if include else ""

    text = re.sub(r"^LW_INLINE.*?^}|_Alignas\(\w+\)", "", header.read_text(encoding="utf-8"), flags=re.M | re.S)
    return re.sub(r"^#(?:.*\\\n)*.*", expand, text, flags=re.M)


def parsed(header: str) -> tuple[cffi.FFI, str]:
    ffi, text = cffi.FFI(), declarations(CSRC / header, set())
    ffi.cdef(text)
    return ffi, text


def class_name(ctype: Any) -> str:
    """PoolTiles for lw_pool_tiles, and Driver for enum lw_driver_id."""
    return ctype.cname.split()[-1].removeprefix("lw_").removesuffix("_id").title().replace("_", "")


def enum_lines(ctype: Any) -> Iterator[str]:
    """Members lose the words that they all begin with."""
    members = {name: value for value, name in sorted(ctype.elements.items()) if not name.endswith("_COUNT")}
    prefix = next(iter(members))
    while not (prefix.endswith("_") and all(name.startswith(prefix) for name in members)):
        prefix = prefix[:-1]
    yield f"class {class_name(ctype)}(IntEnum):"
    yield from (f"    {name.removeprefix(prefix)} = {value}" for name, value in members.items())


def annotation(ctype: Any) -> str:
    """What Program takes for a field. None stands for zeros, so that no field is left out by mistake.

    Only what is not defined yet is quoted, since NamedTuple compiles each quoted annotation at every import.
    """
    if ctype.kind == "enum":
        return class_name(ctype)
    if ctype.kind == "primitive":
        return {"_Bool": "bool", "float": "float", "double": "float"}.get(ctype.cname, "int")
    if ctype.kind == "struct":
        return '"tensor.View | None"' if ctype.cname == "lw_view" else f"{class_name(ctype)} | None"
    if ctype.kind == "function":
        return "Any"
    if ctype.kind == "array" and (ctype.item.kind == "primitive" or ctype.item.cname == "lw_view"):
        return f"Sequence[{annotation(ctype.item)}]"
    if ctype.item.kind == "struct" and ctype.item.fields:
        return f"Sequence[{class_name(ctype.item)}]"
    return '"types.Array | None"' if ctype.item.kind == "primitive" else "Any"


def struct_lines(ctype: Any) -> Iterator[str]:
    name = class_name(ctype)
    yield f"class {name}(NamedTuple):"
    for field, about in ctype.fields:
        yield f"    {field}: {annotation(about.type)}".replace(f"[{name}]", f'["{name}"]')
    yield f'    @staticmethod\n    def ctype() -> Any:\n        return ffi.typeof("{ctype.cname}")'
    if all(about.type.kind == "primitive" for _, about in ctype.fields):
        yield f'    @staticmethod\n    def read(struct: Any) -> "{name}":'
        yield f"        return {name}({', '.join(f'struct.{field}' for field, _ in ctype.fields)})"


def slots(ctype: Any, path: str, lines: list[str], names: list[str]) -> tuple[str, str]:
    """The annotation and the value of a part of lw_kernels, with each function replaced by its name."""
    if ctype.kind == "array":
        items = [slots(ctype.item, f"{path}[{index}]", lines, names) for index in range(ctype.length)]
        return f"tuple[{items[0][0]}, ...]", f"({', '.join(value for _, value in items)},)"
    if ctype.kind != "struct":
        names.append(path)
        return "str", repr(path)
    members = {field: slots(about.type, f"{path}.{field}".lstrip("."), lines, names) for field, about in ctype.fields}
    if (heading := f"class {class_name(ctype)}(NamedTuple):") not in lines:  # an array has several of one struct
        lines += [heading, *(f"    {name}: {hint}" for name, (hint, _) in members.items())]
    return class_name(ctype), f"{class_name(ctype)}({', '.join(value for _, value in members.values())})"


def typed_definitions() -> str:
    ffi, text = parsed("lanewise.h")
    lines, constants = ['# mypy: disable-error-code="assignment"', PREAMBLE], ffi.dlopen(None)
    text = re.sub(r"/\*.*?\*/", "", text, flags=re.S)
    for tag, body in re.findall(r"enum (\w*) ?{(.*?)}", text, flags=re.S):
        if tag:
            lines += enum_lines(ffi.typeof(f"enum {tag}"))
        else:
            lines += [f"{name[3:]}: Final = {getattr(constants, name)}" for name in re.findall(r"(LW_\w+) =", body)]
    for name in re.findall(r"^} (lw_\w+);", text, flags=re.M):
        lines += struct_lines(ffi.typeof(name))
    names: list[str] = []
    _, table = slots(parsed("kernels/kernels.h")[0].typeof("lw_kernels"), "", lines, names)
    return "\n".join(
        [*lines, f"SLOTS: Final = {table}", f"SLOTS_IN_ORDER: Final[tuple[str, ...]] = {tuple(names)}", ""]
    )


if __name__ == "__main__":
    for path in sys.argv[1:]:
        if path.endswith(".py"):
            Path(path).write_text(typed_definitions(), encoding="utf-8")
        else:
            binding, _ = parsed("lanewise.h")
            binding.set_source("lanewise._native", '#include "lanewise.h"')
            binding.emit_c_code(path)
