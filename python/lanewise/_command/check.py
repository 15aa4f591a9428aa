"""`check`: every usable tier against the float64 reference."""

import time
from typing import Any

import numpy as np

import lanewise
from lanewise import _reference as reference
from lanewise._command.cases import FAMILIES, Case
from lanewise._core.types import Array

_ROUNDING = {"float16": 2.0**-11, "bfloat16": 2.0**-8}  # of a stored result, relatively
_ARITHMETIC = 2.0**-19  # a few roundings in float32, relatively
_UNWRITTEN = 0xA5


def _expected(case: Case) -> list[Array]:
    """The values in float64, then the indices if there are any."""
    result = case.arguments[0]
    if case.frame:
        pixels = reference.yuv_pixels(result, **case.frame)
        colors = reference.colors(getattr(reference, case.function)(pixels, *case.arguments[1:], layout="hwc"))
        result = reference.reorder(colors, **case.keywords)
    elif case.function != "eltwise":
        result = getattr(reference, case.function)(*case.arguments, **case.keywords)
    values, *indices = result if isinstance(result, tuple) else (result,)
    return [reference.eltwise(values, case.steps), *indices]


def _computed(case: Case) -> list[Array]:
    function = getattr(lanewise, case.function)
    post_ops = [getattr(lanewise.ops, name)(*arguments) for name, *arguments in case.steps]
    keywords = {**case.keywords, "dtype": case.dtype} | ({"post_ops": post_ops} if post_ops else {})
    arguments = (lanewise.yuv(case.arguments[0], **case.frame), *case.arguments[1:]) if case.frame else case.arguments
    # A new array could be the memory in which the last tier left the right answer.
    spec = lanewise.plan(function, *arguments, **keywords).descriptor.result
    memory = np.full(int(np.prod(spec.shape)) * spec.dtype.itemsize, _UNWRITTEN, np.uint8)
    result = function(*arguments, **keywords, out=np.ndarray(spec.shape, spec.dtype, memory, 0, spec.strides))
    return list(result) if isinstance(result, tuple) else [result]


def _tolerance(case: Case, want: Array, dtype: Any) -> Any:
    if case.is_exact:
        return 0
    magnitude = np.where(np.isfinite(want), np.abs(want), 0)
    # A sum may cancel, so its error is relative to its terms, for which the other results stand.
    scale = np.maximum(magnitude, 1) if case.function == "eltwise" else magnitude.max()
    tolerance = _ARITHMETIC * scale + _ROUNDING.get(dtype.name, 0) * magnitude
    if (case.frame or case.function in ("resize", "crop_resize")) and case.arguments[0].itemsize == 1:  # in fixed point
        return tolerance + (1 if dtype.kind in "iu" else 0.1)
    return tolerance + 0.5 * (dtype.kind in "iu")


def _mismatch(case: Case, got: Array, want: Array) -> str | None:
    if got.shape != want.shape:
        return f"the shape is {got.shape}, not {want.shape}"
    wide = got.astype(np.float64)
    with np.errstate(invalid="ignore"):
        right = (wide == reference.store(want, got.dtype).astype(np.float64)) | (np.isnan(wide) & np.isnan(want))
        right |= np.abs(wide - want) <= _tolerance(case, want, got.dtype)
    if right.all():
        return None
    first = tuple(map(int, np.argwhere(~right)[0]))
    return f"{(~right).sum()} of {right.size} values differ; at {first} it gave {wide[first]} for {want[first]}"


def failures(case: Case) -> list[str]:
    expected, found = _expected(case), []
    for tier in lanewise.cpu().isas:
        with lanewise.max_isa(tier):
            mismatches = [_mismatch(case, *pair) for pair in zip(_computed(case), expected, strict=True)]
        found += [f"{tier}: {case}: {mismatch}" for mismatch in mismatches if mismatch]
    return found


def check() -> bool:
    """Prints a line for each family of kernels and for each mismatch. True if there was no mismatch."""
    started, count = time.perf_counter(), 0
    print(f"Checking {', '.join(lanewise.cpu().isas)} against the reference")
    for family, make_cases in FAMILIES.items():
        print(f"  {family:<14}", end="", flush=True)
        cases = list(make_cases())
        found = [failure for case in cases for failure in failures(case)]
        print(f"{len(cases):>4} problems  {'FAILED' if found else 'ok'}", *found, sep="\n    ")
        count += len(found)
    if count:
        print(f"FAILED: {count} results are wrong. Please report this, with the output of `python -m lanewise info`.")
    else:
        print(f"Passed in {time.perf_counter() - started:.1f} s")
    return not count
