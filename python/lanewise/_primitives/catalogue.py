"""Every primitive, by the name of its public function, which is also what a pickle calls it."""

from lanewise._primitives.camera import crops, frames, lookup, warps
from lanewise._primitives.elementwise import calls as elementwise
from lanewise._primitives.pooling import backward, forward
from lanewise._primitives.product import convolution, matmul
from lanewise._primitives.resize import calls as resize
from lanewise._primitives.resize import labels
from lanewise._primitives.rows import calls as rows

PRIMITIVES = {
    primitive.name: primitive
    for primitive in (
        forward.MAX_POOL,
        forward.AVG_POOL,
        forward.ADAPTIVE_MAX_POOL,
        forward.ADAPTIVE_AVG_POOL,
        backward.MAX_POOL_BACKWARD,
        backward.AVG_POOL_BACKWARD,
        backward.ADAPTIVE_AVG_POOL_BACKWARD,
        resize.RESIZE,
        resize.RESIZE_BACKWARD,
        elementwise.BINARY,
        elementwise.SELECT,
        elementwise.WEIGHTED_SUM,
        elementwise.REORDER,
        elementwise.ELTWISE,
        convolution.CONV,
        convolution.CONV_TRANSPOSE,
        matmul.MATMUL,
        rows.SOFTMAX,
        rows.LOG_SOFTMAX,
        rows.LAYER_NORM,
        rows.RMS_NORM,
        rows.GROUP_NORM,
        rows.REDUCE,
        labels.RESIZE_ARGMAX,
        crops.CROP_RESIZE,
        warps.WARP,
        lookup.LOOKUP,
        frames.REORDER_YUV,
    )
}
