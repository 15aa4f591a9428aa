"""`table[indices]` for an array that a function finds by name. NumPy's own indexing cannot be traced."""

from collections.abc import Callable
from contextlib import suppress
from dis import get_instructions
from types import CellType, CodeType, FunctionType
from typing import Any

import numpy as np

from lanewise._core.arrays import Symbolic


class Table(np.ndarray[Any, Any]):
    """An array in all else."""

    def __getitem__(self, index: Any) -> Any:
        array = self.view(np.ndarray)
        return index._index_into(array) if isinstance(index, Symbolic) else array[index]


def _as_table(value: Any) -> Any:
    return value.view(Table) if type(value) is np.ndarray else value


def _as_table_in(cell: CellType) -> CellType:
    with suppress(ValueError):  # it is empty
        if type(cell.cell_contents) is np.ndarray:
            return CellType(_as_table(cell.cell_contents))
    return cell


def _rebinds_outer_names(code: CodeType, outer: tuple[str, ...]) -> bool:
    for instruction in get_instructions(code):
        action, _, scope = instruction.opname.partition("_")
        if action in ("STORE", "DELETE") and (scope == "GLOBAL" or (scope == "DEREF" and instruction.argval in outer)):
            return True
    return any(_rebinds_outer_names(inner, outer) for inner in code.co_consts if isinstance(inner, CodeType))


def with_tables(function: Callable[..., Any]) -> Callable[..., Any]:
    """A copy to which the arrays among its globals, closure and defaults are tables, unless it could miss a write."""
    if type(function) is not FunctionType or _rebinds_outer_names(function.__code__, function.__code__.co_freevars):
        return function
    copy = FunctionType(
        function.__code__,
        {name: _as_table(value) for name, value in function.__globals__.items()},
        function.__name__,
        tuple(map(_as_table, function.__defaults__ or ())),
        tuple(map(_as_table_in, function.__closure__ or ())),
    )
    copy.__kwdefaults__ = {name: _as_table(value) for name, value in (function.__kwdefaults__ or {}).items()}
    return copy
