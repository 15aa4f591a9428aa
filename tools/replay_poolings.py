"""Pools the activations that `examples/resnet18.py --save` wrote, on this machine, and compares the results."""

import argparse

import numpy as np

import lanewise as lw

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("activations", help="the .npz file")
parser.add_argument("tier", help="the tier that must do the averaging")
arguments = parser.parse_args()
saved = np.load(arguments.activations)

# A sum may be taken in another order here, and so round to the neighbouring float16.
for function, window, ulps in (lw.max_pool, (3, 2, 1), 0), (lw.adaptive_avg_pool, (1,), 1):
    x, want = saved[function.__name__], saved[f"{function.__name__}_result"]
    plan = lw.plan(function, x, *window, layout="nhwc")
    got = plan(x)
    print(f"{function.__name__} on {plan.implementation}: {(got == want).sum()} of {want.size} values are identical")
    np.testing.assert_array_max_ulp(got, want, ulps)
assert plan.isa == arguments.tier, f"the average ran on {plan.isa}"
