"""The problems of `check`: a few for each family of kernels, at lengths that no vector divides."""

import importlib.util
from collections.abc import Iterator, Mapping
from itertools import cycle, product
from typing import Any, NamedTuple

import numpy as np

from lanewise import _reference as reference
from lanewise._core.types import SUPPORTED, Array, integer_range, numpy_dtype
from lanewise._primitives.camera.encodings import FORMATS

_HOT_TYPES = ("float32", "float16", "uint8")
_LENGTH = 1031
# A layout, and a shape in it, for each way that kernels fill their lanes.
_FORMS = {"nhwc": (2, 7, 9, 67), "nchw": (1, 3, 9, 139), "hwc": (9, 83, 3), "nChw8c": (1, 2, 7, 11, 8)}
_PLAIN_STEPS = ("relu", "abs", "neg", "square", "sqrt", "round", "exp", "log", "tanh", "sigmoid", "silu", "gelu")
_STEPS: tuple[tuple[Any, ...], ...] = (
    *((name,) for name in (*_PLAIN_STEPS, "elu", "softplus", "mish", "hard_sigmoid", "hard_swish", "leaky_relu")),
    *(
        ("erf",),
        ("gelu", "tanh"),
        ("pow", 1.7),
        ("clip", -1, 2),
        ("linear", 0.5, 3),
        ("dequantize", 0.25, 3),
        ("quantize", 0.25),
    ),
)
_BINARY_STEPS = ("add", "sub", "mul", "div", "max", "min", "rsub", "rdiv", "prelu", "eq", "ne", "lt", "le", "gt", "ge")


class Case(NamedTuple):
    function: str  # its name in both the library and the reference
    arguments: tuple[Any, ...]
    keywords: Mapping[str, Any] = {}
    steps: tuple[tuple[Any, ...], ...] = ()  # each is a post-op's name and its arguments
    dtype: str | None = None
    is_exact: bool = False
    frame: Mapping[str, Any] | None = None  # if the first argument is a buffer, what `yuv` needs beside it

    def __str__(self) -> str:
        parts = [*map(_brief, self.arguments), *(f"{name}={value!r}" for name, value in self.keywords.items())]
        parts += [f"as {self.frame}"] if self.frame else []
        parts += [f"post_ops={_brief(self.steps)}"] * bool(self.steps) + [f"dtype={self.dtype}"] * bool(self.dtype)
        return f"{self.function}({', '.join(parts)})"


def _brief(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_brief, value))}]"
    return f"{value.dtype}{list(value.shape)}" if isinstance(value, np.ndarray) else repr(value)


def _types() -> list[str]:
    absent = ("bool",) if importlib.util.find_spec("ml_dtypes") else ("bool", "bfloat16")
    return [name for name in SUPPORTED if name not in absent]


def _values(shape: Any, type_: str, seed: int = 0, *, special: bool = False) -> Array:
    """Integers fill their range, so that results saturate. `special` puts NaN and infinities among floats."""
    random, dtype = np.random.default_rng(seed), numpy_dtype(type_)
    if dtype.kind in "iu":
        return np.asarray(random.integers(*integer_range(type_), shape, endpoint=True), dtype)
    values = random.normal(0, 2, shape)
    if special:
        values.flat[random.integers(0, values.size, 3)] = np.nan, np.inf, -np.inf
    return np.asarray(values.astype(dtype))


def _images(*, special: bool = False) -> Iterator[tuple[Array, dict[str, Any]]]:
    """The types that have kernels of their own in every form, and the others in one each."""
    others = [name for name in _types() if name not in _HOT_TYPES]
    for type_, layout in (*product(_HOT_TYPES, _FORMS), *zip(others, cycle(_FORMS))):
        yield _values(_FORMS[layout], type_, special=special), {"layout": layout}


def _post_ops() -> Iterator[Case]:
    x, b = _values(_LENGTH, "float32", special=True), _values(_LENGTH, "float32", 1)
    b[::5] = x[::5]
    for step in (*_STEPS, *((name, b) for name in _BINARY_STEPS), ("select", b > 0, b), ("rdiv", 3), ("lt", 0.5)):
        yield Case("eltwise", (x,), steps=(step,))
    for type_ in _types():
        yield Case("eltwise", (_values(_LENGTH, type_),), steps=(("mul", 0.5),), dtype="float32")
        yield Case("eltwise", (x,), steps=(("mul", 64),), dtype=type_, is_exact=True)
    yield Case("eltwise", (x,), steps=(("quantize", 0.25, 3),), dtype="int8", is_exact=True)
    yield Case("eltwise", (x.astype(np.float64) / 3,), dtype="float32", is_exact=True)


def _elementwise() -> Iterator[Case]:
    for type_ in _types():
        a, b = (_values(_LENGTH, type_, seed) for seed in (0, 1))
        for op in ("add", "sub", "max", "lt") + (("mul", "min") if type_ in _HOT_TYPES else ()):
            yield Case("binary", (op, a, b), is_exact="int" in type_ or op in ("max", "min", "lt"))
        yield Case("select", (a > b, a, b), is_exact=True)
    longs = _values(_LENGTH, "int32").astype(np.int64) << 30
    yield Case("binary", ("lt", longs, longs[::-1]), dtype="uint8", is_exact=True)
    yield Case("binary", ("lt", a, _values(_LENGTH, "float32")), steps=(("neg",),), dtype="float32")
    for type_ in (*_HOT_TYPES, "int8"):
        a, b, c = (_values((13, 79), type_, seed) for seed in range(3))
        scaled = {"scales": (0.5, 0.25), "zero_points": (3, 1)}
        yield Case("binary", ("add", a, b[0]), scaled, steps=(("relu",),), dtype=type_)
        yield Case("binary", ("add", a, b), {"scales": (0.5, 0.25)}, steps=(("clip", 0, 6),), dtype=type_)
        yield Case("binary", ("mul", a, b[:, :1]), steps=(("clip", 0, 6),), dtype=type_)
        yield Case("weighted_sum", ([a, b, c], (0.5, -0.25, 0.125)), dtype=type_)


def _reorders() -> Iterator[Case]:
    for x, keywords in _images():
        out_layout = "nhwc" if keywords["layout"] == "nchw" else "nchw"
        yield Case("reorder", (x,), keywords | {"out_layout": out_layout}, is_exact=True)


def _poolings() -> Iterator[Case]:
    windows: tuple[tuple[Any, ...], ...] = ((2,), (3, 2, 1), (3, 1, 1), ((2, 5), (1, 3), 1, (2, 1)), (7, 1, "same"))
    for turn, (x, keywords) in enumerate(_images(special=True)):
        for shift in (0, 2):
            yield Case("max_pool", (x, *windows[(turn + shift) % 5]), keywords, is_exact=True)
        yield Case("max_pool", (x, *windows[(turn + 1) % 5]), keywords | {"return_indices": True}, is_exact=True)
        yield Case("adaptive_max_pool", (x, 1 if turn % 2 else (3, 4)), keywords, is_exact=True)
    for turn, (x, keywords) in enumerate(_images()):
        for shift in (1, 3):
            yield Case("avg_pool", (x, *windows[(turn + shift) % 5]), keywords, is_exact=x.dtype.kind in "iu")
        yield Case("adaptive_avg_pool", (x, (3, 4) if turn % 3 == 2 else 1), keywords, is_exact=x.dtype.kind in "iu")


def _resizes() -> Iterator[Case]:
    filters: tuple[dict[str, Any], ...] = ({"mode": "cubic"}, {"mode": "area"}, {"mode": "lanczos", "antialias": True})
    for turn, (x, keywords) in enumerate(_images()):
        scales = (2, 0.6, 1.3)
        yield Case("resize", (x,), keywords | {"scale": scales[turn % 3], "mode": "nearest"}, is_exact=True)
        yield Case("resize", (x,), keywords | {"scale": scales[(turn + 1) % 3]})
        yield Case("resize", (x,), keywords | {"scale": (1.3, 0.45)} | filters[turn % 3])
    for channels, type_ in (1, "uint8"), (3, "float16"), (3, "int8"), (4, "float32"):
        frame = _values((31, 157, channels), "uint8")[..., ::-1]
        letterbox = {"layout": "hwc", "out_layout": "nchw", "fit": "pad", "fill": 114}
        yield Case("resize", (frame, (20, 70)), letterbox, steps=(("sub", 128), ("div", 2)), dtype=type_)


def _camera() -> Iterator[Case]:
    boxes = np.array([[3.5, 1, 70, 8.25], [-4, -2, 30, 12], [40, 2, 47.5, 5]])
    matrix = np.array([[0.9, 0.3, -3], [-0.1, 1.1, 2], [0.002, -0.01, 1]])
    for turn, (x, keywords) in enumerate(_images()):
        image = x[:1] if keywords["layout"].startswith("n") else x
        sampling = {"mode": ("linear", "cubic")[turn % 2], "antialias": turn % 3 == 0, "fit": "pad", "fill": 9}
        yield Case("crop_resize", (image, boxes, (5, 37)), keywords | sampling)
        yield Case(
            "warp", (x, matrix[: 2 + turn % 2], (5, 37)), keywords | {"mode": ("linear", "nearest")[turn % 5 == 4]}
        )
    to_tensor, steps = {"layout": "hwc", "out_layout": "nchw"}, (("sub", 128), ("div", 2))
    yield Case("crop_resize", (_values((9, 83, 3), "uint8"), boxes, (5, 37)), to_tensor, steps, "float32")
    for format_ in FORMATS:
        frame = {"format": format_, "size": (6, 74)}
        data = _values(6 * 74 * (4 if format_ in ("yuyv", "uyvy") else 3) // 2, "uint8")
        yield Case("reorder", (data,), {"layout": "hwc"}, frame=frame)
        yield Case("resize", (data, (5, 37)), to_tensor, steps, "float32", frame=frame)
    logits = np.rint(_values((19, 5, 17), "float32") * 64)  # so that every sum is exact
    yield Case("resize_argmax", (logits, (10, 68)), {"layout": "chw"}, is_exact=True)
    for index_type, entry in product(("int8", "int32"), (1, 2, 3, 4, 9)):
        yield Case("lookup", (_values(_LENGTH, index_type) % 37 - 18, _values((19, entry), "uint8")), is_exact=True)


def _backward() -> Iterator[Case]:
    for type_, (layout, shape) in product(("float32", "float16"), _FORMS.items()):
        keywords = {"layout": layout}
        _, indices = reference.max_pool(_values(shape, type_), 3, 2, 1, layout=layout, return_indices=True)
        grad = _values(indices.shape, type_, 1)
        yield Case("max_pool_backward", (grad, indices, shape), keywords)
        yield Case("avg_pool_backward", (grad, shape, 3, 2, 1), keywords)
        yield Case("adaptive_avg_pool_backward", (grad, shape), keywords)
        yield Case("resize_backward", (grad, shape), keywords)


def _convolutions() -> Iterator[Case]:
    # The source's channels, the weights' shape, and the window.
    layers: tuple[tuple[str, int, tuple[int, ...], dict[str, Any]], ...] = (
        ("conv", 19, (131, 19, 3, 3), {"padding": 1}),
        ("conv", 67, (37, 67, 1, 1), {}),
        ("conv", 18, (10, 9, 2, 3), {"stride": (1, 2), "dilation": 2, "padding": "same", "groups": 2}),
        ("conv", 131, (131, 1, 3, 3), {"padding": 1, "groups": 131}),
        ("conv", 19, (38, 1, 5, 5), {"stride": 2, "padding": 2, "groups": 19}),
        ("conv", 3, (37, 3, 7, 7), {"stride": 2, "padding": 3}),
        ("conv_transpose", 19, (19, 37, 3, 3), {"stride": 2, "padding": 1, "output_padding": 1}),
    )
    for function, channels, shape, window in layers:
        x, weights = _values((1, 5, 17, channels), "float32"), _values(shape, "float32", 1) / 8
        bias = _values(shape[0 if function == "conv" else 1], "float32", 2)
        keywords = window | {"layout": "nhwc"}
        residual = _values(getattr(reference, function)(x, weights, **keywords).shape, "float32", 3)
        yield Case(function, (x, weights), keywords)
        yield Case(function, (x, weights, bias), keywords, steps=(("add", residual), ("clip", -6, 6)))
        planes = x.transpose(0, 3, 1, 2).astype(np.float16, "C")
        yield Case(function, (planes, weights, bias), window | {"layout": "nchw"}, steps=(("silu",),))


def _products() -> Iterator[Case]:
    yield from _convolutions()
    for a, b in ((23, 67), (67, 131)), ((1, 67), (67, 131)), ((23, 259), (259, 1)), ((2, 1, 9, 19), (3, 19, 11)):
        sources = _values(a, "float32"), _values(b, "float32", 1)
        yield Case("matmul", sources)
        yield Case("matmul", (*sources, _values(b[-1], "float32", 2)), steps=(("relu",),))


def _rows() -> Iterator[Case]:
    for type_, axis in product(("float32", "float16"), (0, 1)):
        x, special = _values((37, 131), type_), _values((37, 131), type_, special=True)
        scale, shift = (_values(x.shape[axis], type_, seed) for seed in (1, 2))
        for op in "max", "min", "argmax", "argmin":
            yield Case("reduce", (op, special, axis), is_exact=True)
        yield Case("reduce", ("mean", x, axis), steps=(("relu",),))
        yield Case("softmax", (x, axis))
        yield Case("log_softmax", (x, axis))
        yield Case("layer_norm", (x, scale, shift, axis))
        yield Case("rms_norm", (x, scale, axis))
    for layout in "nhwc", "nchw":
        yield Case("group_norm", (_values((2, 6, 11, 39), "float32"), 3), {"layout": layout}, steps=(("silu",),))


FAMILIES = {
    "post-ops": _post_ops,
    "element-wise": _elementwise,
    "reorder": _reorders,
    "pooling": _poolings,
    "resize": _resizes,
    "backward": _backward,
    "products": _products,
    "rows": _rows,
    "camera": _camera,
}
