"""The top-down path of a feature pyramid. Each merge (upsample, add, relu) is plain code, and runs as one kernel."""

import timeit

import numpy as np

import lanewise as lw


def merge(top, lateral):
    return np.maximum(lw.resize(top, scale=2, layout="nhwc", mode="nearest") + lateral, 0)


def top_down(merge, levels):
    merged = [levels[0]]
    for lateral in levels[1:]:
        merged.append(merge(merged[-1], lateral))
    return merged


def main():
    random = np.random.default_rng(0)
    levels = [random.standard_normal((1, side, side, 256), np.float32) for side in (10, 20, 40, 80)]
    fused = lw.fuse(merge)

    for partition in fused.partitions(*levels[:2]):
        print(f"kernel: {', '.join(partition.ops)} on {partition.implementation}")
    for got, want in zip(top_down(fused, levels), top_down(merge, levels)):
        np.testing.assert_array_equal(got, want)
    for name, function in ("step by step", merge), ("fused", fused):
        seconds = min(timeit.repeat(lambda function=function: top_down(function, levels), number=1, repeat=30))
        print(f"{name}: {seconds * 1e3:.2f} ms")


if __name__ == "__main__":
    main()
