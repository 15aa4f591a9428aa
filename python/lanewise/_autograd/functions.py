"""The autograd function. Each of its rules applies it again, so transforms compose to any depth.

The rule for tangents does nothing else: torch runs it with forward mode off, so that an enclosing `jvp` would not see
ordinary operations there.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

import torch

from lanewise._autograd.calls import TensorMap, held
from lanewise._core.layout import Layout

_Function = TypeVar("_Function", bound=Callable[..., Any])

# torch.compile cannot trace into the dispatcher, so it must break its graph here.
eager: Callable[[_Function], _Function] = torch.compiler.disable


def _untraced(function: Callable[..., Any], *args: Any) -> Any:
    """`jit.trace` records the autograd function whole. Inside it, it would only warn, and make tensors of lengths."""
    state = torch._C._get_tracing_state()
    if state is None:
        return function(*args)
    torch._C._set_tracing_state(None)
    try:
        return function(*args)
    finally:
        torch._C._set_tracing_state(state)


def _refuse_tracing() -> None:
    """A rule's shapes would be constants of the trace."""
    if torch.jit.is_tracing():
        raise RuntimeError(
            "jit.trace cannot record a derivative or vmap of lanewise.torch; transform outside the trace"
        )


def _refuse_option(what: str) -> NoReturn:
    raise TypeError(f"an option of lanewise.torch is a tensor with {what}, which only x may have; pass plain numbers")


def _signed(function: _Function) -> _Function:
    """`apply` asks for the signature of `forward` at each call, and working it out costs more than a small kernel."""
    function.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return function


class _Lanewise(torch.autograd.Function):  # type: ignore[misc]
    """Its inputs are a TensorMap, x, the indices of some maxima or None, and the tensors in the call's options."""

    @staticmethod
    @_signed
    def forward(*inputs: Any) -> Any:
        call, x, indices, *tensors = inputs
        if not torch.jit.is_tracing():
            return call.run(x, indices, tensors)
        # The tracer must meet each result before autograd attaches a gradient to it.
        result = _untraced(call.run, x, indices, tensors)
        return tuple(part.detach() for part in result) if isinstance(result, tuple) else result.detach()

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: Any) -> None:
        call, x, indices, *tensors = inputs
        if any(context.needs_input_grad[3:]):
            _refuse_option("a gradient")
        context.call, context.shape = call, tuple(_untraced(x.size))
        if isinstance(output, tuple):
            indices = output[1]
            context.mark_non_differentiable(indices)
        # Maxima are quicker without indices. If a derivative is wanted after all, x gives them.
        source = x if indices is None and "return_indices" in call.options else None
        context.save_for_backward(source, indices, *tensors)
        context.save_for_forward(source, indices, *tensors)
        context.set_materialize_grads(False)

    @staticmethod
    @eager
    def backward(context: Any, grad: torch.Tensor | None, *_: None) -> tuple[Any, ...]:
        if grad is not None:
            grad = _apply_linear(context, context.call.adjoint(context.shape), grad)
        return None, grad, *(None for _ in context.needs_input_grad[2:])

    @staticmethod
    def jvp(context: Any, _: None, tangent: torch.Tensor, *others: torch.Tensor | None) -> Any:
        if any(other is not None for other in others):
            _refuse_option("a tangent")
        tangent = _apply_linear(context, context.call.derivative(), tangent)
        return (tangent, None) if context.call.options.get("return_indices") else tangent

    @staticmethod
    def vmap(info: Any, in_dims: Sequence[int | None], *inputs: Any) -> tuple[Any, int]:
        _refuse_tracing()
        call, x, indices, *tensors = inputs
        if any(dim is not None for dim in in_dims[3:]):
            _refuse_option("a batch")
        count = info.batch_size
        source_layout, result_layout = call.layouts()
        sample_shape = tuple(length for dim, length in enumerate(x.shape) if dim != in_dims[1])
        n = source_layout.sizes(sample_shape, "x").get("n", 1)
        result_layout.shape({"n": n})  # raises if out_layout drops an n that is not 1

        x = _joined(x, in_dims[1], count, source_layout)
        if indices is not None:
            indices = _joined(indices, in_dims[2], count, source_layout)
        result = _Lanewise.apply(call.batched(count), x, indices, *tensors)
        if "n" not in result_layout.axes:
            return result, 0
        axis = result_layout.axes.index("n")
        if isinstance(result, tuple):
            return tuple(part.unflatten(axis, (count, n)) for part in result), axis
        return result.unflatten(axis, (count, n)), axis

    @staticmethod
    def symbolic(*_: Any) -> NoReturn:
        """Without this, the ONNX exporter would look for operators in what `jit.trace` saw of `forward`."""
        raise RuntimeError("lanewise.torch cannot be exported to ONNX; export the model with torch's own functions")


def _apply_linear(context: Any, linear: TensorMap, x: torch.Tensor) -> torch.Tensor:
    _refuse_tracing()
    source, indices, *tensors = context.saved_tensors
    if source is not None:
        _, indices = _Lanewise.apply(context.call.with_options(return_indices=True), source, None, *tensors)
    return _Lanewise.apply(linear, x, indices, *tensors)


def _joined(batch: torch.Tensor, dim: int | None, count: int, layout: Layout) -> torch.Tensor:
    """The samples along `dim`, or one sample `count` times, as the source of `TensorMap.batched`."""
    if dim is None:
        batch, dim = batch.expand(count, *batch.shape), 0
    if "n" not in layout.axes:
        return batch.movedim(dim, 0)
    axis = layout.axes.index("n")
    return batch.movedim(dim, axis).flatten(axis, axis + 1)


def apply(function: Callable[..., Any], backward: Callable[..., Any], x: torch.Tensor, /, **options: Any) -> Any:
    """`function(x, **options)` as autograd sees it."""
    tensors: list[torch.Tensor] = []
    call = TensorMap(function, backward, {name: held(option, tensors) for name, option in options.items()})
    return _Lanewise.apply(call, x, None, *tensors)
