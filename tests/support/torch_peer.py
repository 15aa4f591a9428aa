"""PyTorch's convolutions, and its pooling with the gradients, on float64 arrays of shape (N, C, *spatial)."""

import numpy as np


def pool(name, planes, options, grad=None):
    """What lanewise's function `name` should give: values, indices (or None), and the gradient (given `grad`)."""
    import torch

    options = dict(options)
    extent = options.pop("size" if name.startswith("adaptive") else "kernel")
    if name == "avg_pool":
        options["count_include_pad"] = options.pop("include_padding", False)
    if "max" in name:
        options["return_indices"] = True
    x = torch.tensor(np.ascontiguousarray(planes), requires_grad=True)
    result = getattr(torch.nn.functional, f"{name}{planes.ndim - 2}d")(x, extent, **options)
    y, indices = result if "max" in name else (result, None)
    if grad is not None:
        y.backward(torch.tensor(np.ascontiguousarray(grad)))
    return y.detach().numpy(), None if indices is None else indices.numpy(), None if grad is None else x.grad.numpy()


def convolve(name, planes, weights, bias, options):
    """What lanewise's `conv` or `conv_transpose` should give. torch pads evenly, so padding is done here."""
    import torch

    rank, options = planes.ndim - 2, dict(options)
    padding = options.pop("padding")
    margins = [np.broadcast_to(pair, 2) for pair in ([padding] * rank if np.isscalar(padding) else padding)]
    if name == "conv":
        planes = np.pad(planes, [(0, 0), (0, 0), *margins])
    tensors = [
        None if a is None else torch.tensor(np.asarray(a).astype(np.float64, "C")) for a in (planes, weights, bias)
    ]
    y = getattr(torch.nn.functional, f"{name}{rank}d")(*tensors, **options).numpy()
    if name == "conv":
        return y
    return y[(..., *(slice(before, length - after) for (before, after), length in zip(margins, y.shape[2:])))]
