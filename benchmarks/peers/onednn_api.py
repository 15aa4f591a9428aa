"""As much of oneDNN's C API as the cases need. Handles live until the process ends; none owns a tensor's memory."""

import math
import os
from collections.abc import Sequence
from typing import Any

from cffi import FFI

from .. import ONEDNN
from ..tensors import Array, Tensor

TYPES = {"float16": 1, "float32": 3, "int8": 5, "uint8": 6}
POOLING = {"max": 0x1FF, "average": 0x3FF}
RESAMPLING = {"nearest": 0x2FFF0, "linear": 0x2FFF1}
BINARY = {"add": 0x1FFF0, "mul": 0x1FFF1, "max": 0x1FFF2, "sub": 0x1FFF5}
ELTWISE = {"relu": 0x20, "tanh": 0x21, "sigmoid": 0x29, "silu": 0x2C, "gelu": 0x31}
CPU, IN_ORDER, UNIMPLEMENTED, QUERY_IMPLEMENTATION, INFERENCE = 1, 1, 3, 8, 96
SRC, SRC_1, DST, MULTIPLE_SRC, SCALES, POST_OP = 1, 2, 17, 1024, 4096, 32768

ffi = FFI()
ffi.cdef("""
    typedef void *H;
    typedef const int64_t *Dims;
    typedef struct { int role; H memory; } Argument;
    typedef struct { int major, minor, patch; } Version;
    const Version *dnnl_version(void);
    int dnnl_engine_create(H *, int, size_t);
    int dnnl_stream_create(H *, H, unsigned);
    int dnnl_memory_desc_create_with_strides(H *, int, Dims, int, Dims);
    int dnnl_memory_create(H *, H, H, void *);
    int dnnl_post_ops_create(H *);
    int dnnl_post_ops_append_eltwise(H, int, float, float);
    int dnnl_post_ops_append_binary(H, int, H);
    int dnnl_primitive_attr_create(H *);
    int dnnl_primitive_attr_set_post_ops(H, H);
    int dnnl_primitive_attr_set_scales_mask(H, int, int);
    int dnnl_pooling_forward_primitive_desc_create(H *, H, int, int, H, H, Dims, Dims, Dims, Dims, Dims, H);
    int dnnl_resampling_forward_primitive_desc_create(H *, H, int, int, const float *, H, H, H);
    int dnnl_eltwise_forward_primitive_desc_create(H *, H, int, int, H, H, float, float, H);
    int dnnl_binary_primitive_desc_create(H *, H, int, H, H, H, H);
    int dnnl_sum_primitive_desc_create(H *, H, H, int, const float *, H *, H);
    int dnnl_reorder_primitive_desc_create(H *, H, H, H, H, H);
    int dnnl_primitive_desc_query(H, int, int, void *);
    int dnnl_primitive_create(H *, H);
    int dnnl_primitive_execute(H, H, int, const Argument *);
""")
lib: Any = ffi.dlopen(str(ONEDNN))


def check(status: int) -> None:
    if status:
        raise RuntimeError("unimplemented" if status == UNIMPLEMENTED else f"oneDNN's status {status}")


def create(what: str, *arguments: object) -> Any:
    handle = ffi.new("H *")
    check(getattr(lib, f"dnnl_{what}")(handle, *arguments))
    return handle[0]


ENGINE = create("engine_create", CPU, 0)
STREAM = create("stream_create", ENGINE, IN_ORDER)


class Memory:
    def __init__(self, array: Array, tensor: Tensor | None = None) -> None:
        # Dense strides, even on axes of length 1: with any others oneDNN fails to recognise the layout.
        shape, strides = array.shape, [math.prod(array.shape[i + 1 :]) for i in range(array.ndim)]
        if tensor and tensor.order == "last":
            shape, strides = tensor.nc_shape, [strides[0], 1, *strides[1:-1]]
        self.array = array
        self.desc = create("memory_desc_create_with_strides", len(shape), shape, TYPES[array.dtype.name], strides)
        self.handle = create("memory_create", self.desc, ENGINE, ffi.cast("void *", array.ctypes.data))


class Attributes:
    """Scales by the role of what they scale; post-ops as an activation's name, or an operation with its operand."""

    def __init__(
        self, post_ops: Sequence[str | tuple[str, Memory]] = (), scales: dict[int, Memory] | None = None
    ) -> None:
        self.handle, chain = create("primitive_attr_create"), create("post_ops_create")
        self.memories: dict[int, Memory] = {}
        for position, step in enumerate(post_ops, 1):
            if isinstance(step, str):
                check(lib.dnnl_post_ops_append_eltwise(chain, ELTWISE[step], 0, 0))
            else:
                check(lib.dnnl_post_ops_append_binary(chain, BINARY[step[0]], step[1].desc))
                self.memories[POST_OP * position | SRC_1] = step[1]
        check(lib.dnnl_primitive_attr_set_post_ops(self.handle, chain))
        for role, scale in (scales or {}).items():
            check(lib.dnnl_primitive_attr_set_scales_mask(self.handle, role, 0))
            self.memories[SCALES | role] = scale


class Primitive:
    def __init__(
        self, kind: str, arguments: Sequence[object], memories: dict[int, Memory], attributes: Attributes | None = None
    ) -> None:
        attributes = attributes or Attributes()
        desc, name = create(f"{kind}_primitive_desc_create", *arguments, attributes.handle), ffi.new("char **")
        check(lib.dnnl_primitive_desc_query(desc, QUERY_IMPLEMENTATION, 0, name))
        self.implementation = os.fsdecode(ffi.string(name[0]))
        self._memories = memories | attributes.memories  # keeps their arrays alive
        table = ffi.new("Argument[]", [(role, memory.handle) for role, memory in self._memories.items()])
        self._call = (create("primitive_create", desc), STREAM, len(table), table)

    def __call__(self) -> None:
        check(lib.dnnl_primitive_execute(*self._call))
