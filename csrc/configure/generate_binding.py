"""Write the C source of lanewise._native, which exposes everything that lanewise.h declares, to the path given."""

import re
import sys
from pathlib import Path

import cffi

CSRC = Path(__file__).resolve().parents[1]


def declarations(header: Path, seen: set[Path]) -> str:
    """The header with its quoted includes expanded, each once, and its other directives dropped: cffi reads none."""
    if header in seen:
        return ""
    seen.add(header)

    def expand(directive: re.Match[str]) -> str:
        include = re.match(r'#\s*include\s*"(.+?)"', directive[0])
        if not include:
            return ""
        beside = header.parent / include[1]
        return declarations((beside if beside.exists() else CSRC / include[1]).resolve(), seen)

    return re.sub(r"^#(?:.*\\\n)*.*", expand, header.read_text(encoding="utf-8"), flags=re.MULTILINE)


if __name__ == "__main__":
    ffi = cffi.FFI()
    ffi.cdef(declarations(CSRC / "lanewise.h", set()))
    ffi.set_source("lanewise._native", '#include "lanewise.h"')
    ffi.emit_c_code(sys.argv[1])
