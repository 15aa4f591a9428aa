"""Recognising other libraries' objects without importing them, and keeping torch's autograd informed."""

import sys
from typing import Any


def is_instance(value: object, module: str, name: str) -> bool:
    """Whoever holds an instance has imported its module, so this never has to."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def note_written(out: Any) -> None:
    """Tells autograd that `out`, as the user gave it, has changed, so that a backward pass that saved it raises."""
    if is_instance(out, "torch", "Tensor"):
        sys.modules["torch"].autograd.graph.increment_version(out)


def refuse_transformed(tensor: Any, argument: str) -> None:
    """A transform of torch's cannot follow values into NumPy. It would take the result for a constant."""
    torch = sys.modules["torch"]
    is_wrapped = torch._C._are_functorch_transforms_active() and torch._C._functorch.is_functorch_wrapped_tensor(tensor)
    if is_wrapped or torch._is_functional_tensor(tensor):
        raise TypeError(f"{argument} is under a transform of torch.func, which cannot follow it; use lanewise.torch")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise TypeError(
            f"{argument} has a tangent, which would be lost; call its detach() first, or use lanewise.torch"
        )
    if torch.jit.is_tracing():
        # A trace calls an autograd function's `forward` again. That, and inference mode, turn forward mode off.
        is_replayed = not (torch._C._is_fwd_grad_enabled() or torch.is_inference_mode_enabled())
        if not is_replayed or torch.onnx.is_in_onnx_export():
            raise TypeError(f"{argument} is being traced, and the result would be a constant; use lanewise.torch")
    if not (torch._C._len_torch_dispatch_stack() or torch._C._len_torch_function_stack()):
        return
    modes = torch._C._TorchDispatchModeKey
    if (
        torch._C._get_dispatch_mode(modes.PROXY)
        or torch._C._get_dispatch_mode(modes.FAKE)
        or torch._ops._get_dispatch_mode_pre_dispatch(modes.PROXY)
    ):
        raise TypeError(f"{argument} is under make_fx, torch.export or fake tensors; use torch's own functions there")
