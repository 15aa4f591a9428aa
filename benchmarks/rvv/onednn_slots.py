"""The RISC-V cases, and the slots that oneDNN takes for one call of each.

Counted on oneDNN 3.14 (its development head of August 2026), built by Clang 19, at VLEN 256 with Zvfh.
"""

from ..cases import Activation, Binary, Case, Merge, Reorder, Resize, WeightedSum, pool
from ..tensors import Tensor

VLEN, TIER = 256, "rvv_zvfh"

VECTOR: dict[Case, int] = {
    pool(Tensor((56, 56), 64), "max", 3, 2, 1): 276_762,
    pool(Tensor((56, 56), 64, "float16"), "max", 3, 2, 1): 451_373,
    pool(Tensor((112, 112), 16, order="planar"), "max", 3, 2, 1): 1_405_860,
    pool(Tensor((20, 20), 128, "float16"), "max", 5, 1, 2): 892_170,
    pool(Tensor((17, 17), 192, "float16"), "average", 3, 1, 1): 491_337,
    pool(Tensor((7, 7), 2048, "float16"), "average", 7): 76_750,
    pool(Tensor((120, 160), 3), "average", 2): 235_440,
    Resize(Tensor((16, 16), 128, "float16"), (32, 32)): 897_570,
    Resize(Tensor((32, 32), 4, order="planar"), (128, 128)): 7_922_935,
    Merge(Tensor((20, 20), 128), (40, 40), "nearest"): 1_227_141,
    Binary(Tensor((28, 28), 128), "add"): 97_694,
    Binary(Tensor((28, 28), 240, "float16"), "mul", per_channel=True): 375_988,
    Reorder(Tensor((160, 160), 3, order="planar"), "last"): 800_051,
    Activation(Tensor((32,), 3072), "gelu"): 1_787_784,
}

# oneDNN has no vector code for these, so they are kept out of the mean.
SCALAR: dict[Case, int] = {
    pool(Tensor((56, 56), 64, "uint8"), "max", 3, 2, 1): 66_267_639,
    Resize(Tensor((135, 240), 3, "uint8"), (48, 84)): 3_268_682,
    WeightedSum(Tensor((40, 40), 64, order="planar"), 4): 3_593_773,
}

SLOTS = VECTOR | SCALAR
