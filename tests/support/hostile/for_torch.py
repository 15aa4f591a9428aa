"""Hostile calls of `lanewise.torch`, and the backward pass of each that gives a result."""

import torch

import lanewise as lw
import lanewise.torch

from .arguments import spoilt, valid_keywords
from .verdicts import attempt, parameters_of

TYPES = (torch.float32, torch.bfloat16, torch.float16, torch.uint8, torch.int32, torch.bool, torch.float64, torch.int64)
ODD_TENSORS = (
    lambda x: x.to(torch.complex64),
    lambda x: x.to(torch.complex64).conj().imag,  # negated lazily
    lambda x: torch._efficientzerotensor(x.shape, dtype=x.dtype),
    lambda x: x.to(torch.float8_e5m2),
    lambda x: x.to("meta"),
    lambda x: x.float().to_sparse(),
    lambda x: torch.nn.Parameter(x.float()),
    lambda x: x[:1].expand(3, *x.shape[1:]),
    lambda x: x.transpose(0, -1),
    lambda x: x[:0],
    lambda x: x[..., :0],
    lambda x: x[0],
    lambda x: x.flatten()[0],
)


def tensor(choices, shape):
    x = torch.ones(shape, dtype=choices.among(TYPES) if choices.chance(0.4) else torch.float32)
    if choices.chance(0.3):
        x = choices.among(ODD_TENSORS)(x)
    return x.requires_grad_() if x.is_floating_point() and choices.chance(0.7) else x


def call(choices, function):
    namesake = getattr(lw, function.__name__)
    names = parameters_of(namesake if "options" in parameters_of(function) else function)
    keywords = {name: v for name, v in valid_keywords(choices, namesake).items() if name not in ("dtype", "out")}
    keywords["x"] = tensor(choices, keywords["x"].shape)
    if choices.chance(0.8):
        keywords = spoilt(choices, names, keywords)
    if choices.chance(0.1):
        keywords[choices.among([name for name in names if name != "x"])] = tensor(choices, (2,))
    result = attempt(function, **keywords, names=names)
    y = result[0] if isinstance(result, tuple) else result
    if y.requires_grad:
        attempt(y.backward, torch.ones((), dtype=y.dtype).expand_as(y), names=(*names, "grad", "input_shape"))


SCENARIOS = {name: (2 if name == "resize" else 1, call) for name in lanewise.torch.__all__}
