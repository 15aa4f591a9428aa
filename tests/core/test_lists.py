"""A list of arrays, such as a batch of images, is one source, and each item is taken as it would be alone."""

import numpy as np
import pytest

import lanewise as lw
from support.arrays import assert_same

X = np.arange(12, dtype=np.float32).reshape(3, 4)


def test_arrays_and_lists_may_be_mixed():
    assert_same(lw.reorder([(X, X.tolist()), [memoryview(X), X]], dtype=np.float32), np.broadcast_to(X, (2, 2, 3, 4)))


@pytest.mark.parametrize("nest", [lambda x: [x], lambda x: (X, x), lambda x: [[X], [x]]])
def test_a_masked_array_is_refused(nest):
    with pytest.raises(TypeError, match="x is a masked array"):
        lw.reorder(nest(np.ma.array(X, mask=X > 3)))


def test_a_list_that_holds_itself_is_refused():
    items = []
    items += [items, items]
    with pytest.raises(ValueError, match="up to 32 axes"):
        lw.reorder(items)


@pytest.mark.peers
def test_images_and_tensors():
    import torch
    from PIL import Image

    image, tensor = Image.fromarray(X.astype(np.uint8)), torch.tensor(X)
    for item in (image, tensor, tensor.bfloat16()):
        assert_same(lw.reorder([item, item], dtype=np.float32), np.stack([X, X]))
    for item, cause in (image.convert("P"), "palette image"), (tensor.requires_grad_(), "requires gradients"):
        with pytest.raises(TypeError, match=cause):
            lw.reorder([item, item])
