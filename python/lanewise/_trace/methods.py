"""A fused function bound to an object."""

import functools
from typing import Any


class FusedMethod(functools.partial[Any]):
    """Like Python's methods it has `__func__`, which is the plain function, and `__self__`."""

    @property
    def __func__(self) -> Any:
        return self.func._function  # type: ignore[attr-defined]

    @property
    def __self__(self) -> Any:
        return self.args[0]

    def partitions(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.func.partitions(*self.args, *args, **kwargs)  # type: ignore[attr-defined]

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.args[0], self.func.__name__)
