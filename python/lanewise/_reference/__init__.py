"""What every primitive should compute, in plain NumPy float64. It shares no code with the library.

The functions take the arguments of their namesakes, assume that those are valid, and return float64.
`eltwise` applies post-ops to such a result, and `store` rounds it to an element type.
"""

from .camera import colors, crop_resize, lookup, nms, resize_argmax, warp, yuv_pixels
from .elementwise import POST_OPS, binary, eltwise, select, store, weighted_sum
from .layouts import from_planes, reorder, to_planes
from .pooling import (
    adaptive_avg_pool,
    adaptive_avg_pool_backward,
    adaptive_max_pool,
    avg_pool,
    avg_pool_backward,
    max_pool,
    max_pool_backward,
)
from .products import conv, conv_transpose, matmul
from .resampling import resize, resize_backward
from .rows import group_norm, layer_norm, log_softmax, reduce, rms_norm, softmax

__all__ = [
    "POST_OPS",
    "adaptive_avg_pool",
    "adaptive_avg_pool_backward",
    "adaptive_max_pool",
    "avg_pool",
    "avg_pool_backward",
    "binary",
    "colors",
    "conv",
    "conv_transpose",
    "crop_resize",
    "eltwise",
    "from_planes",
    "group_norm",
    "layer_norm",
    "log_softmax",
    "lookup",
    "matmul",
    "max_pool",
    "max_pool_backward",
    "nms",
    "reduce",
    "reorder",
    "resize",
    "resize_argmax",
    "resize_backward",
    "rms_norm",
    "select",
    "softmax",
    "store",
    "to_planes",
    "warp",
    "weighted_sum",
    "yuv_pixels",
]
