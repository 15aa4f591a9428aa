"""The errors for what cannot be traced. A function that catches one would go on otherwise than it does with arrays."""

from contextvars import ContextVar
from typing import Any, NoReturn

TRACE: ContextVar[Any] = ContextVar("lanewise_trace", default=None)  # the recorder of the function being traced
MODEL_ERRORS = (ValueError, TypeError, IndexError, ArithmeticError, NotImplementedError)  # that a node may cause


def raise_naming(label: str, error: Exception) -> NoReturn:
    """As an error of the model's node that has this label, if there is one."""
    if not label:
        raise error
    kind = NotImplementedError if isinstance(error, NotImplementedError) else ValueError
    raise kind(f"{label}: {error!s:.600}") from error


def refusal(message: str, kind: type[TypeError] = TypeError) -> TypeError:
    """The error to raise. It is noted, so that the trace fails even if the function catches it."""
    if (recorder := TRACE.get()) is not None:
        recorder.refusals.append(message)
    return kind(message)
