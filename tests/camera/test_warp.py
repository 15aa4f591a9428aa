"""`warp`."""

from dataclasses import replace

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support.arrays import INF, NAN, assert_same, each_dtype, source, strided
from support.bounds import ROUNDOFF, Bounds
from support.calls import check_call
from support.cameras import HWC, draw_image_form, draw_matrix, draw_size
from support.dice import random_problems
from support.forms import relaid
from support.fusing import sample
from support.resizes import largest


@pytest.mark.emulated
@each_dtype()
@random_problems
def test_random_warps(tier, dtype, dice):
    for mode in "nearest", "linear":
        form, size, count = draw_image_form(dice), draw_size(dice), dice.pick(None, None, 1, 3)
        if count is None and "n" in form.layout.lower():
            form = replace(form, batch=dice.pick(1, 2))
        is_projective, inverse = dice.chance(0.5), dice.chance(0.5)
        matrices = np.array(
            [draw_matrix(dice, form.spatial, size, is_projective=is_projective) for _ in range(count or 1)]
        )
        if not inverse:
            matrices = np.array([np.linalg.inv(np.vstack([m, (0, 0, 1)])[:3])[: len(m)] for m in matrices])
        matrices = strided(
            dice,
            (matrices if count else matrices[0]).astype(dice.pick("f4", "f8")),
            dice.pick("dense", "fortran", "swapped"),
        )
        x = source(dice, form.shape, dtype, special=mode == "nearest")
        options = {"mode": mode, "inverse": inverse}
        options["fill"] = dice.pick(None, 0, 114, [dice.randrange(100) for _ in range(form.channels)])
        result = replace(relaid(dice, replace(form, batch=2)), batch=count or form.batch, spatial=size)
        options["out_layout"] = result.layout
        want = ref.warp(x, matrices, size, **options, **form.keywords)
        bounds = Bounds.around(want, None if mode == "nearest" else 12 * ROUNDOFF * max(largest(x), 114))
        check_call(dice, lw.warp, [x, matrices, size], options | form.keywords, bounds, dtype, form=result)


@pytest.mark.emulated
@each_dtype([np.dtype("uint8"), np.dtype("float32")])
def test_wide_results_and_far_pixels(tier, dtype):
    x, matrix = sample(4, 4100, 3, dtype=dtype), [[1.0003, 0.2, 3500.3], [0.002, 0.9, -0.4]]
    got = lw.warp(x, matrix, (5, 650), **HWC, inverse=True, dtype=np.float32)
    np.testing.assert_allclose(got, ref.warp(x, matrix, (5, 650), **HWC, inverse=True), atol=1e-4)


def test_what_a_matrix_means(tier):
    x = np.array([[10, 20, 30], [40, 50, 60]], np.uint8)
    right = [[1, 0, 1], [0, 1, 0]]
    assert lw.warp(x, right, (2, 3), layout="hw").tolist() == [[0, 10, 20], [0, 40, 50]]
    assert lw.warp(x, right, (2, 3), layout="hw", inverse=True, fill=None).tolist() == [[20, 30, 30], [50, 60, 60]]
    assert lw.warp(x, [[1, 0, 0.5], [0, 1, 0]], (1, 4), layout="hw", fill=100).tolist() == [[55, 15, 25, 65]]
    assert_same(lw.warp(x, [[0, 2, 0], [2, 0, 0], [0, 0, 2]], (3, 2), layout="hw"), x.T)
    assert lw.warp(x, [right], 2, layout="hw").shape == (1, 2, 2)
    assert lw.warp(x, np.zeros((0, 3, 3)), 2, layout="hw").shape == lw.warp(x, [], 2, layout="hw").shape == (0, 2, 2)


@pytest.mark.emulated
def test_ties_go_as_in_opencv(tier):
    x, half = np.arange(1, 9, dtype=np.uint8)[None], np.array([[1, 0, 0.5], [0, 1, 0], [0, 0, 1]])
    assert lw.warp(x, half[:2], (1, 9), layout="hw", mode="nearest").tolist() == [[1, 2, 3, 4, 5, 6, 7, 8, 0]]
    assert lw.warp(x, half, (1, 9), layout="hw", mode="nearest").tolist() == [[1, 1, 3, 3, 5, 5, 7, 7, 0]]


def test_special_values_stay_in_their_footprint(tier):
    x = np.ones((4, 40), np.float32)
    x[1, 7], x[3, 39], x[2, 38] = NAN, INF, -INF
    assert_same(lw.warp(x, np.eye(3), (4, 40), layout="hw", fill=NAN), x)
    assert (lw.warp(x, [[1, 0, 50], [0, 1, 0]], (4, 40), layout="hw", fill=2) == 2).all()


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize(
    ("matrix", "fault"),
    [
        ([[1, 2, 5], [2, 4, 7]], "singular"),
        ([[0.1, 0.2, 5], [0.3, 0.6, 7]], "singular"),
        (np.zeros((3, 3)), "singular"),
        (np.arange(9).reshape(3, 3) / 10, "singular"),
        ([[1, 0, NAN], [0, 1, 0]], "not finite"),
        (np.diag([1, 1, INF]), "not finite"),
    ],
)
def test_bad_matrices_change_nothing(matrix, fault, inverse):
    matrices, out = np.tile(np.eye(len(matrix), 3), (5, 1, 1)), np.ones((5, 2, 2, 3), np.float32)
    matrices[3] = matrix
    with pytest.raises(ValueError, match=rf"matrices\[3\] is {fault}"):
        lw.warp(sample(5, 6, 3), matrices, 2, **HWC, inverse=inverse, out=out)
    assert (out == 1).all()
    with pytest.raises(ValueError, match=f"the matrix is {fault}"):
        lw.warp(sample(5, 6, 3), matrix, 2, **HWC, inverse=inverse)


@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1e12, 1e200])
def test_a_matrix_is_not_singular_for_its_scale(scale):
    x = sample(5, 6, 3)
    np.testing.assert_allclose(lw.warp(x, scale * np.eye(3), (5, 6), **HWC), x, atol=1e-5)


@pytest.mark.parametrize("shape", [(3,), (3, 2), (2, 2), (4, 4), (2, 1, 2, 3)])
def test_bad_shapes(shape):
    with pytest.raises(ValueError, match="matrices must have the shape"):
        lw.warp(sample(5, 6, 3), np.ones(shape), 2, **HWC)
