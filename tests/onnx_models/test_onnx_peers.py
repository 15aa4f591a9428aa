"""Blocks exported from PyTorch, against ONNX Runtime."""

import io
import itertools

import numpy as np
import pytest

import lanewise as lw
from support.onnx_files import model_of, node

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore::DeprecationWarning")]


def exported(function, *shapes, dynamic=(0,), opset=17):
    import torch

    class Block(torch.nn.Module):
        def forward(self, *inputs):
            return function(torch.nn.functional, *inputs)

    file, names = io.BytesIO(), [f"x{index}" for index in range(len(shapes))]
    axes = {name: {axis: f"{name}_{axis}" if axis else "batch" for axis in dynamic} for name in names}
    inputs = tuple(torch.zeros(2, *shape) for shape in shapes)
    torch.onnx.export(Block(), inputs, file, input_names=names, dynamic_axes=axes, opset_version=opset, dynamo=False)
    return file.getvalue()


def assert_agrees(data, *shapes):
    import onnxruntime

    model, session = lw.onnx.load(data), onnxruntime.InferenceSession(data)
    for batch in (1, 3):
        random = np.random.default_rng(batch)
        inputs = {f"x{i}": random.standard_normal((batch, *shape), np.float32) for i, shape in enumerate(shapes)}
        (want,), got = session.run(None, inputs), model(**inputs)
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        np.testing.assert_allclose(got, want, atol=2e-5)
    return [partition.pattern for partition in model.partitions]


@pytest.mark.parametrize("opset", [11, 17, 20])
@pytest.mark.parametrize(
    "options",
    [{"mode": "nearest"}, {"mode": "bilinear"}, {"mode": "bilinear", "align_corners": True}, {"mode": "bicubic"}],
)
def test_upsample_add_relu(tier, options, opset):
    shapes = (8, 5, 7), (8, 10, 14)
    by_scale = exported(lambda F, a, b: F.relu(F.interpolate(a, scale_factor=2.0, **options) + b), *shapes, opset=opset)
    assert assert_agrees(by_scale, *shapes) == ["resize_post_ops"]
    by_size = exported(
        lambda F, a, b: F.relu(b + F.interpolate(a, (b.shape[2], b.shape[3]), **options)),
        *shapes,
        dynamic=(0, 2, 3),
        opset=opset,
    )
    assert assert_agrees(by_size, (8, 4, 6), (8, 9, 11)) == ["resize_post_ops"]


@pytest.mark.parametrize("opset", [13, 17, 20])
def test_pooling_block(tier, opset):
    def block(F, x):
        y = F.silu(F.max_pool2d(x, 3, 2, 1))
        y = F.relu6(F.avg_pool2d(y, 2, ceil_mode=True) * 2)
        return F.hardsigmoid(F.adaptive_avg_pool2d(y, 1)).view(x.size(0), -1)

    assert assert_agrees(exported(block, (8, 21, 18), opset=opset), (8, 21, 18)) == ["pooling_post_ops"] * 3


@pytest.mark.parametrize("opset", [9, 10])
@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_old_opsets(mode, opset):
    for scale in (2.0, 1.5, *[0.625] * (opset == 10)):
        data = exported(lambda F, x, s=scale: F.interpolate(x, scale_factor=s, mode=mode), (3, 8, 10), opset=opset)
        assert assert_agrees(data, (3, 8, 10)) == ["resize"]


@pytest.mark.parametrize(
    ("mode", "coordinates", "rounding"),
    [("nearest", "asymmetric", "floor"), ("nearest-exact", "half_pixel", "round_prefer_ceil")],
)
def test_the_nearest_pixel_is_the_one_that_torch_and_onnx_runtime_agree_on(mode, coordinates, rounding):
    import onnxruntime
    import torch

    attributes, agreed = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}, 0
    ratios = [1 / 3, 2 / 3, 1 / 6, 1 / 7, 0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.9, 1.1, 1.2, 4 / 3, 5 / 3, 2.6, 3]
    for length, ratio, by_size in itertools.product((10, 15, 21, 26, 44, 100, 224, 333), ratios, (False, True)):
        x, size = np.arange(length, dtype=np.float32).reshape(1, 1, -1), int(length * ratio)
        target = np.int64([1, 1, size]) if by_size else np.float32([1, 1, ratio])
        resize = node("Resize", ["x", "", *[""] * by_size, "target"], ["y"], **attributes)
        data = model_of([resize], {"x": x}, {"target": target}, {"y": (np.float32, None)})
        (want,) = onnxruntime.InferenceSession(data).run(None, {"x": x})
        options = {"size": size} if by_size else {"scale_factor": ratio}
        if np.array_equal(torch.nn.functional.interpolate(torch.from_numpy(x), mode=mode, **options), want):
            np.testing.assert_array_equal(lw.onnx.load(data)(x), want, f"{length} with {options}")
            agreed += 1
    assert agreed > 150
