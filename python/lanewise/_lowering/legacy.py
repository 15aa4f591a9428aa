"""TEMPORARY: lets the families that still fill dicts run. It goes when the last of them is rewritten."""
# mypy: ignore-errors

from lanewise._core import c
from lanewise._core.integers import round_up
from lanewise._core.types import CODES
from lanewise._lowering import stage
from lanewise._native import ffi

SUFFIXES = {name: code.name for name, code in CODES.items()}


class _Fields(dict):
    pass


def rounded_up(size):
    return round_up(size, 64)


def Stage(
    driver,
    struct,
    parameters,
    units,
    work,
    region,
    chain,
    scratch=0,
    temporary=0,
    algorithm="",
    kernel=(),
    epilogue=(),
    stands_by=False,
):
    fields = _Fields(parameters)
    fields.ctype = lambda: ffi.typeof(struct)
    affine = [
        c.AffineStep(code, None)
        for word, code in (("scale", c.Operator.MUL), ("bias", c.Operator.ADD))
        if word in epilogue
    ]
    shown = c.EpilogueOperands(
        0, affine, chain.result.view(region) if "addend" in epilogue else None, "clamp" in epilogue, None, None
    )
    return stage.Stage(
        c.Driver[driver], fields, units, work, region, chain, shown, scratch, temporary, algorithm, kernel, stands_by
    )
