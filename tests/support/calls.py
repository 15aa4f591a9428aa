"""Calls a primitive with a random choice of the keywords that all of them share, and checks what comes back."""

import numpy as np
from hypothesis import note

from .arrays import BOOL, DTYPES, Target, is_integer
from .bounds import COMPARISONS, Bounds, assert_within
from .chains import Chain, describe_call


def check_call(dice, function, arguments, keywords, want, default, *, form=None, steps=None, scaled=False):
    """Holds `function(*arguments, **keywords)`, with random `post_ops`, `dtype` and `out`, to the bounds `want`.

    `want` may be a function of the result's type and the number of post-ops. `default` is the type without `dtype`,
    `form` describes a result that has a layout, `steps` names the post-ops to use, and `scaled` says that the
    arguments already rule out an integer result by default. Returns whatever the call gave beside its values.
    """
    keywords = dict(keywords)
    count = dice.pick(0, 0, 0, 0, 1, 1, 2, 3, 5) if steps is None else len(steps)
    dtype = dice.choice(DTYPES) if dice.chance(0.35) or (default == BOOL and count) else default
    if callable(want):
        want = want(dtype, count)
    target = Target(dice, want.shape, dtype) if dice.chance(0.4) or "accumulate" in (steps or ()) else None

    chain = Chain(dice, want, form, target and target.held)
    if steps is None:
        chain.extend(count)
    for name in steps or ():
        chain.append(name)
    if count or function.__name__ == "eltwise":
        keywords["post_ops"] = chain.ops
    if target:
        keywords["out"] = target.array
    elif count and chain.names[-1] in COMPARISONS and dice.chance(0.5):
        dtype = BOOL
    needs_type = dtype != default or (is_integer(default) and (count or scaled))
    if (needs_type and not target) or dice.chance(0.1):
        keywords["dtype"] = dtype

    shown = {**keywords, "post_ops": chain.descriptions} if count else keywords
    note(describe_call(function.__name__, arguments, shown))
    inputs = [argument for argument in arguments if isinstance(argument, np.ndarray)]
    before = [array.tobytes() for array in inputs]
    result = function(*arguments, **keywords)
    result, extra = result if isinstance(result, tuple) else (result, None)

    assert [array.tobytes() for array in inputs] == before, "a source was written"
    if target:
        assert result is target.array
        result = target.take()
    assert type(result) is np.ndarray
    assert result.dtype == dtype
    assert not any(np.shares_memory(result, array) for array in inputs)
    want = chain.bounds if is_integer(dtype) else chain.bounds.rounded()
    assert_within(result, _zero_padding(want, form) if form and form.blocked else want)
    return extra


def _zero_padding(bounds, form):
    live = form.live
    return Bounds(np.where(live, bounds.low, 0), np.where(live, bounds.high, 0), bounds.nan & live)
