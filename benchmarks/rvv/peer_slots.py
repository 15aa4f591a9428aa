"""The RISC-V cases, and the slots that the peers take for one call of each.

All were built by Clang 19, and counted at VLEN 256 with Zvfh: ncnn of July 2026, XNNPACK of August 2026, and oneDNN
3.14 (its development head of August 2026). ncnn and XNNPACK use their own layouts, and drop NaN in maxima.
"""

from typing import NamedTuple

from ..cases import Activation, Binary, Case, Merge, Reorder, Resize, WeightedSum, pool
from ..tensors import Tensor

VLEN, TIER = 256, "rvv_zvfh"


class Peers(NamedTuple):
    ncnn_or_xnnpack: int  # the better one
    onednn: int
    sums_in_float16: bool = False  # that one does, where lanewise sums in float32
    onednn_is_scalar: bool = False

    @property
    def strongest(self) -> int:
        return min(self.ncnn_or_xnnpack, self.onednn)


PEERS: dict[Case, Peers] = {
    pool(Tensor((56, 56), 64), "max", 3, 2, 1): Peers(207_192, 276_762),
    pool(Tensor((56, 56), 64, "float16"), "max", 3, 2, 1): Peers(122_520, 451_373),
    pool(Tensor((56, 56), 64, "uint8"), "max", 3, 2, 1): Peers(80_184, 66_267_639, onednn_is_scalar=True),
    pool(Tensor((112, 112), 16, order="planar"), "max", 3, 2, 1): Peers(310_624, 1_405_860),
    pool(Tensor((20, 20), 128, "float16"), "max", 5, 1, 2): Peers(313_480, 892_170),
    pool(Tensor((17, 17), 192, "float16"), "average", 3, 1, 1): Peers(135_377, 491_337),
    pool(Tensor((7, 7), 2048, "float16"), "average", 7): Peers(23_814, 76_750, sums_in_float16=True),
    pool(Tensor((120, 160), 3), "average", 2): Peers(607_841, 235_440),
    Resize(Tensor((135, 240), 3, "uint8"), (48, 84)): Peers(254_208, 3_268_682, onednn_is_scalar=True),
    Resize(Tensor((16, 16), 128, "float16"), (32, 32)): Peers(173_905, 897_570, sums_in_float16=True),
    Resize(Tensor((32, 32), 4, order="planar"), (128, 128)): Peers(123_421, 7_922_935),
    Merge(Tensor((20, 20), 128), (40, 40), "nearest"): Peers(646_895, 1_227_141),
    Binary(Tensor((28, 28), 128), "add"): Peers(62_993, 97_694),
    Binary(Tensor((28, 28), 240, "float16"), "mul", per_channel=True): Peers(53_836, 375_988),
    WeightedSum(Tensor((40, 40), 64, order="planar"), 4): Peers(241_818, 3_593_773, onednn_is_scalar=True),
    Reorder(Tensor((160, 160), 3, order="planar"), "last"): Peers(334_711, 800_051),
    Activation(Tensor((32,), 3072), "gelu"): Peers(474_957, 1_787_784),
}
