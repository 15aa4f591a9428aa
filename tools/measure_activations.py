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

CHUNK = 1 << 16  # stays in cache, and within one binade
BLOCK = 256
KNOTS = np.array([0, 85, 170, 255])
CUBIC = np.linalg.solve(np.vander(KNOTS / BLOCK).T, np.vander(np.arange(BLOCK) / BLOCK, 4).T)  # Lagrange's basis


def every_float():
    bits = np.arange(CHUNK, dtype=np.uint32)
    for start in range(0, 2**32, CHUNK):
        yield (bits + np.uint32(start)).view(np.float32)


def is_plain(x, got):
    """Whether the results are one constant, x or x / 2, as they are for most tiny and huge arguments."""
    if np.isnan(got[0]):
        return np.isnan(got).all()
    if got[0] == got[-1]:
        return (got == got[0]).all()
    return any(got[-1] == x[-1] * factor and (got == x * factor).all() for factor in (1, 0.5))


def suspects(activation, x, results, worst):
    """The indices of those neighbouring floats that might have a new largest error; the reference is slow.

    The error of plain results is smooth, so a few will do. Elsewhere a cubic through four exact values of a block is
    good to far less than the margin, and clears nearly every block.
    """
    if all(is_plain(x, got) for got in results.values()):
        return slice(None, None, (CHUNK - 1) // 15)
    knots = x.reshape(-1, BLOCK)[:, KNOTS]
    exact = activation.exact(knots)
    smooth, ulp = exact @ CUBIC, activation.ulps(knots, exact).min(axis=1)
    cleared = True
    for tier, got in results.items():
        cleared &= np.abs(got.reshape(-1, BLOCK) - smooth).max(axis=1) < (worst[tier][0] - 0.01) * ulp
    return (np.flatnonzero(~cleared)[:, None] * BLOCK + np.arange(BLOCK)).ravel()


@np.errstate(all="ignore")
def measure(activation, tiers, chunks, *, consecutive):
    """For each tier, the largest error and where it is. Errors of half an ulp are only rounding."""
    plans, worst = {}, dict.fromkeys(tiers, (0.55, np.nan))
    for x in chunks:
        for tier in tiers if not plans else ():
            with lw.max_isa(tier):
                plans[tier] = activation.plan(x)
        results = {tier: plan(x) for tier, plan in plans.items()}
        chosen = suspects(activation, x, results, worst) if consecutive else slice(None)
        x = x[chosen]
        if not x.size:
            continue
        exact = activation.exact(x)
        for tier, got in results.items():
            errors = activation.errors(x, got[chosen], exact)
            if errors.max() > worst[tier][0]:
                worst[tier] = float(errors.max()), float(x[errors.argmax()])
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
