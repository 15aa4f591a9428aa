"""Runs one ONNX node in each way that a model may hold its inputs, since each way takes other code."""

import numpy as np

import lanewise as lw
from lanewise._graph.trees import listed

from .onnx_files import model_of, node


def noise(dice, *shape, dtype=np.float32):
    return dice.numpy.normal(0, 1, shape).astype(dtype)


def any_shape(dice, rank, longest=6):
    return tuple(dice.randint(1, longest) for _ in range(rank))


def models_of(operator, inputs, count=1, opset=21, **attributes):
    """Each model with its feed: of a declared shape, of an open one, of only inputs, and of only constants."""
    domain, _, operator = operator.rpartition(".")
    given = {f"x{index}": np.asarray(each) for index, each in enumerate(inputs) if each is not None}
    names = [f"x{index}" if each is not None else "" for index, each in enumerate(inputs)]
    outputs = [f"y{index}" for index in range(count)]
    nodes = [node(operator, names, outputs, domain=domain, **attributes)]
    for fed, is_declared in (names[:1], True), (names[:1], False), (list(given), False), ([], True):
        declared = {name: given[name] if is_declared else (given[name].dtype, None) for name in fed}
        constants = {name: each for name, each in given.items() if name not in fed}
        yield model_of(nodes, declared, constants, outputs, opset), {name: given[name] for name in fed}


def check_node(operator, inputs, want, *, dtype=None, atol=0, rtol=0, on_kernels=False, **keywords):
    """`want` is an array, or a tuple of them. `dtype` is that of the first, if not that of the first input."""
    wanted = [np.asarray(each) for each in listed(want)]
    for index, (data, feed) in enumerate(models_of(operator, inputs, len(wanted), **keywords)):
        model = lw.onnx.load(data)
        if index == 1:
            feed = {name: np.asarray(x, order="F") for name, x in feed.items()}
        results = listed(model(**feed))
        assert results[0].dtype == (np.asarray(inputs[0]).dtype if dtype is None else dtype)
        for got, each in zip(results, wanted, strict=True):
            assert got.shape == each.shape
            np.testing.assert_allclose(got.astype(np.float64), each.astype(np.float64), rtol=rtol, atol=atol)
        if on_kernels and index < 2:
            assert "numpy" not in [partition.implementation for partition in model.partitions]
