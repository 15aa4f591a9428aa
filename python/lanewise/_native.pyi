"""The compiled module: `lib` holds what csrc/lanewise.h declares, `ffi` is its cffi interface, and the
functions are those of csrc/binding/."""

from typing import Any

ffi: Any
lib: Any

def run(program: int, result: Any, values: tuple[Any, ...], trust: int = ..., /) -> int: ...
def fingerprint(out: Any, values: tuple[Any, ...], /) -> bytes | None: ...
def unchanged(bindings: tuple[Any, ...], contents: tuple[Any, ...], /) -> bool: ...
