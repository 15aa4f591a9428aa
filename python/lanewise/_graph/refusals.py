"""The errors for what cannot be traced. A function that catches one would go on otherwise than it does with arrays."""

from contextvars import ContextVar
from typing import Any

TRACE: ContextVar[Any] = ContextVar("lanewise_trace", default=None)  # the recorder of the function being traced


def refusal(message: str, kind: type[TypeError] = TypeError) -> TypeError:
    """The error to raise. It is noted, so that the trace fails even if the function catches it."""
    if (recorder := TRACE.get()) is not None:
        recorder.refusals.append(message)
    return kind(message)
