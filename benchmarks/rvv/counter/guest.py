"""Runs under QEMU: makes each workload's call between the marks that the plugin looks for.

Its arguments are a folder and a precision. The folder holds the workloads and each network's input, and takes what the
host asks back.
"""

import os
import pickle
import sys
from functools import partial
from pathlib import Path

import numpy as np

import lanewise as lw

from ...networks import Network
from ...ours import Prepared
from .workloads import Conv, Layer


def _layer(layer: Layer, precision: str) -> Prepared:
    random = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
    if isinstance(layer, Conv):
        x = random((1, layer.side, layer.side, layer.channels)).astype(precision)
        sources = x, lw.constant(random(layer.weights_shape)), random(layer.out_channels)
        window = {"stride": layer.stride, "padding": layer.kernel // 2, "groups": layer.groups}
        plan = lw.plan(lw.conv, *sources, **window, layout="nhwc", precision=precision)
    else:
        a = random((layer.rows, layer.depth)).astype(precision)
        sources = a, lw.constant(random((layer.depth, layer.columns))), random(layer.columns)
        plan = lw.plan(lw.matmul, *sources, precision=precision)
    return Prepared(partial(plan, *sources, out=plan(*sources)), plan.implementation)


def _network(network: Network, folder: Path, precision: str) -> Prepared:
    model, x = (
        lw.onnx.load((folder / f"{network.name}.onnx").resolve(), precision=precision),
        np.load(folder / f"{network.name}.input.npy"),
    )
    np.save(folder / f"{network.name}.result.npy", model(x))
    return Prepared(partial(model, x), f"{len(model.partitions)} partitions")


def main(folder: Path, precision: str) -> None:
    for workload in pickle.loads((folder / "workloads").read_bytes()):
        # Both make a first call, which packs the weights, allocates scratch and binds symbols.
        is_network = isinstance(workload, Network)
        run, implementation = _network(workload, folder, precision) if is_network else _layer(workload, precision)
        (folder / "maps").write_text(Path("/proc/self/maps").read_text())
        opening = "<" + implementation
        os.access(opening, 0)
        run()
        os.access(">", 0)
        sys.stdin.readline()  # until the host has read the folder


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
