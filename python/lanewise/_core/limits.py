"""Limits above any real use. Input past one is refused before anything is allocated."""

MAX_RANK = 32
MAX_ELEMENTS = 1 << 44
MAX_SPAN = 1 << 56  # bytes from the first element of an array to its last
MAX_POST_OPS = 32
MAX_SUMMANDS = 1 << 16
MAX_POOLED_AXIS = (1 << 32) - 1  # also of a kernel, stride or padding; the product of two fits 64 bits
MAX_DILATION = 1 << 20
MAX_PHASES = 1 << 14  # of a transposed convolution, each of which is a stage
MAX_RESIZED_LENGTH = (1 << 31) - 1  # of an axis of the source
MAX_RESIZE_TABLE = 1 << 27  # for one axis: the result's length times the taps of the filter
MAX_LANCZOS_LOBES = 64
MAX_IMAGE_SIDE = 1_000_000  # of a frame, and of the source and the result of a crop, a warp or a label map
MAX_IMAGE_CHANNELS = 1 << 16
MAX_IMAGE_ROW = 1 << 26  # width times channels; kernels index a row of floats with 32 bits
MAX_LOOKUP_TABLE = 1 << 28  # elements, for the same reason
MAX_GRAPH_NODES = 200_000
MAX_NESTING = 64  # of the tuples, lists and dicts in an argument of a fused function
FOLDING_BYTES, FOLDING_FACTOR = 48_000_000, 8  # of the constants that compiling makes: so many, plus times the weights
