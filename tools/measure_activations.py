"""Measure each activation's largest error on every usable tier, and fail if one exceeds its documented bound.

python tools/measure_activations.py                            all of float32
ci/qemu tools/measure_activations.py --sample 1000000 --tiers rvv
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import lanewise as lw

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.activations import ACTIVATIONS, spread

CHUNK = 1 << 15  # stays in cache, and within one binade


def every_float():
    bits = np.arange(CHUNK, dtype=np.uint32)
    for start in range(0, 2**32, CHUNK):
        yield (bits + np.uint32(start)).view(np.float32)


def is_plain(x, got):
    """Whether the results are one constant or x times another, as they are for most tiny and huge arguments.

    The error over neighbouring floats is then smooth, and needs no reference at every one of them.
    """
    if np.isnan(got[0]):
        return np.isnan(got).all()
    with np.errstate(all="ignore"):
        return any(got[-1] == model[-1] and (got == model).all() for model in (got[:1], x, x / 2))


def measure(activation, tiers, chunks, *, consecutive):
    """For each tier, the largest error and where it is."""
    plans, worst = {}, dict.fromkeys(tiers, (0.0, 0.0))
    for x in chunks:
        for tier in tiers if not plans else ():
            with lw.max_isa(tier):
                plans[tier] = activation.plan(x)
            assert plans[tier].isa == tier or tier.startswith("rvv_")
        results = {tier: plan(x) for tier, plan in plans.items()}
        if consecutive and all(is_plain(x, got) for got in results.values()):
            knots = slice(None, None, (CHUNK - 1) // 31)  # 32 of them, with both ends
            x, results = x[knots], {tier: got[knots] for tier, got in results.items()}
        exact = activation.exact(x)
        for tier, got in results.items():
            errors = activation.errors(x, got, exact)
            at = errors.argmax()
            if errors[at] > worst[tier][0]:
                worst[tier] = float(errors[at]), float(x[at])
    return worst


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="only these activations")
    parser.add_argument("--sample", type=int, metavar="N", help="about N arguments instead of all")
    parser.add_argument("--tiers", default=",".join(lw.cpu().isas), help="comma-separated")
    options = parser.parse_args()
    tiers = options.tiers.split(",")
    if unknown := {*options.names} - {each.name for each in ACTIVATIONS} or {*tiers} - {*lw.cpu().isas}:
        parser.error(f"no such activation or usable tier: {', '.join(unknown)}")
    lw.set_num_threads(1)
    print(f"| Post-op | Bound | {' | '.join(tiers)} |\n|---|---|{'---|' * len(tiers)}")
    failed = []
    for activation in ACTIVATIONS:
        if options.names and activation.name not in options.names:
            continue
        chunks = [spread(options.sample // 2)] if options.sample else every_float()
        worst = measure(activation, tiers, chunks, consecutive=not options.sample)
        cells = [f"{error:.2f} at {x:.9g}" for error, x in worst.values()]
        print(f"| `{activation}` | {activation.bound} | {' | '.join(cells)} |", flush=True)
        failed += [f"{activation} on {tier}" for tier, (error, _) in worst.items() if error > activation.bound]
    if failed:
        sys.exit(f"over the bound: {', '.join(failed)}")


if __name__ == "__main__":
    main()
