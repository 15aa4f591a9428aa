"""The errors for what cannot be traced. A function that catches one would go on otherwise than it does with arrays."""

from contextvars import ContextVar

# Those of the function that is being traced, if one is.
REFUSALS: ContextVar[list[str] | None] = ContextVar("lanewise_refusals", default=None)


def refusal(message: str, kind: type[TypeError] = TypeError) -> TypeError:
    """The error to raise. It is noted, so that the trace fails even if the function catches it."""
    if (noted := REFUSALS.get()) is not None:
        noted.append(message)
    return kind(message)
