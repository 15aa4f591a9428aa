"""The compiled module: `lib` holds what csrc/lanewise.h declares, and `ffi` is its cffi interface."""

from typing import Any

ffi: Any
lib: Any
