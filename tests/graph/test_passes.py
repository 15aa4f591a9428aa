"""Each pass does its work where it may, and leaves the result as it was."""

import numpy as np
import pytest

import lanewise as lw
from lanewise._graph import dataflow
from support.arrays import assert_same
from support.onnx_files import model_of, node
from support.processes import run_python
from support.products import each_layer, layers, whole_numbers

F32 = np.float32


def compiled(function, x):
    graph = lw.Graph()
    graph.output(function(graph.input(x.shape, x.dtype)))
    return graph.compile()


def operations(partitions):
    return [name for partition in partitions for name in partition.ops]


def powers_of_two(*shape):
    return np.exp2(whole_numbers(shape, 5) // 2)


@pytest.mark.parametrize("groups", [1, 2])
@each_layer()
def test_scales_and_shifts_of_channels_fold_into_constant_weights(layer, groups):
    x, weights, bias = layer.arrays()
    if layer.name == "conv_transpose":
        weights, layer = (
            weights[:, : layer.outputs // groups],
            layer._replace(keywords=layer.keywords | {"groups": groups}),
        )
    scale, shift = powers_of_two(layer.outputs), whole_numbers(layer.outputs, 6)
    w, b, s, t = map(lw.constant, (weights, bias, scale, shift))
    run = compiled(lambda x: (s * (layer.run(x, w, b) - t) + 3) / 2, x)
    assert operations(run.partitions) == [layer.name]
    assert_same(run(x), (scale * (layer.exact(x, weights, bias) - shift) + 3) / 2)


@pytest.mark.parametrize(
    "after",
    [
        lambda y: y * lw.constant(powers_of_two(5, 1)),
        lambda y: y * powers_of_two(22),
        lambda y: y * lw.constant(powers_of_two(1, 1, 1, 1, 22)),
        lambda y: y * 2 + y,
        lambda y: 2 - y,
        lambda y: y * np.inf,
        lambda y: (y * lw.constant(powers_of_two(22).astype(np.float64))).astype(F32),
    ],
    ids=["pixels", "array", "more axes", "two readers", "reversed", "infinite", "float64"],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_other_arithmetic_stays(after):
    layer = layers(3, 5, 18, 22)["3x3"]
    x, weights, _ = layer.arrays()
    run = compiled(lambda x: after(layer.run(x, lw.constant(weights))), x)
    assert len(operations(run.partitions)) > 1
    assert_same(run(x), after(layer.exact(x, weights)))


def test_transposes_cancel_so_that_a_scale_folds_through_them():
    x, weights, scale = whole_numbers((1, 6, 4, 5)), whole_numbers((7, 6, 1, 1), 1), powers_of_two(7, 1, 1)
    nodes = [
        node("Conv", ["x", "w"], ["a"]),
        node("Transpose", ["a"], ["b"], perm=[0, 2, 3, 1]),
        node("Transpose", ["b"], ["c"], perm=[0, 3, 1, 2]),
        node("Mul", ["c", "s"], ["y"]),
    ]
    model = lw.onnx.load(model_of(nodes, {"x": x}, {"w": weights, "s": scale}))
    assert operations(model.partitions) == ["conv"]
    assert_same(model(x), np.einsum("oi,nihw->nohw", weights[..., 0, 0], x) * scale)


def outer_sum_model(length, repeats=1):
    """Its file is small, and its constants unfold into `repeats` squares."""
    nodes = [node("Add", ["row", "column"], ["sum0"])]
    nodes += [node("Add", [f"sum{index}", "row"], [f"sum{index + 1}"]) for index in range(repeats - 1)]
    nodes += [node("Mul", ["x", f"sum{repeats - 1}"], ["y"])]
    row = np.arange(length, dtype=F32)
    return model_of(nodes, {"x": (F32, [1])}, {"row": row, "column": row[:, None]})


def test_constants_fold_up_to_the_budget_and_the_rest_is_left_for_the_run(monkeypatch):
    row = np.arange(100, dtype=F32)
    for budget, additions in (0, 3), (90_000, 1), (120_000, 0):
        monkeypatch.setattr(dataflow, "FOLDING_BYTES", budget)
        model = lw.onnx.load(outer_sum_model(100, repeats=3))
        assert operations(model.partitions).count("add") == additions
        assert_same(model(F32([2])), 2 * (3 * row + row[:, None]))


@pytest.mark.parametrize(("length", "repeats"), [(100_000, 1), (3000, 200)])
def test_a_small_file_does_not_unfold_into_a_vast_one_as_it_loads(tmp_path, length, repeats):
    (tmp_path / "model.onnx").write_bytes(outer_sum_model(length, repeats))
    code = f"""
        import tracemalloc, lanewise.onnx
        tracemalloc.start()
        lanewise.onnx.load({str(tmp_path / "model.onnx")!r})
        print(tracemalloc.get_traced_memory()[1])
    """
    assert int(run_python(code)) < 60_000_000


def test_a_small_constant_that_is_a_vast_sum_is_left_for_the_run():
    row = np.ones((1, 1, 1, 2000), F32)
    nodes = [
        node("Add", ["row", "column"], ["square"]),
        node("Conv", ["square", "square"], ["sums"], pads=[500] * 4),
        node("Mul", ["x", "sums"], ["y"]),
    ]
    model = lw.onnx.load(model_of(nodes, {"x": (F32, [1])}, {"row": row, "column": row.swapaxes(2, 3)}))
    assert operations(model.partitions) == ["conv", "multiply"]
