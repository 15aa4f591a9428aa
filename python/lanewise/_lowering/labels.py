"""What a stage says of itself in `explain` and `partitions`."""

from lanewise._core import c
from lanewise._lowering.stage import Stage


def those_that_hold(**conditions: object) -> tuple[str, ...]:
    """The names of the true conditions, as words for a label."""
    return tuple(name for name, holds in conditions.items() if holds)


def label(stage: Stage, chain: c.Chain) -> str:
    """Its algorithm and kernels, what those apply in registers, and the passes that follow."""
    parts = [f"{stage.algorithm} [{', '.join(stage.kernel)}]" if stage.kernel else stage.algorithm]
    if words := _epilogue_words(stage.epilogue):
        parts.append(f"epilogue [{', '.join(words)}]")
    if not (chain.is_bare or stage.chain_stands_by):
        parts.append(f"chain [{', '.join(pass_.kernel.name.lower() for pass_ in chain.passes)}]")
    return " -> ".join(parts)


def _epilogue_words(epilogue: c.EpilogueOperands | None) -> tuple[str, ...]:
    if epilogue is None:
        return ()
    codes = {step.code for step in epilogue.affine}
    scales, shifts = codes & {c.Operator.MUL, c.Operator.DIV}, codes & {c.Operator.ADD, c.Operator.SUB}
    return those_that_hold(scale=scales, bias=shifts, addend=epilogue.addend, clamp=epilogue.clamps)
