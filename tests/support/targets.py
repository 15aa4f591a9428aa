"""Lowers calls for any tier, on any machine."""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

from lanewise._dispatch import cpu, selection
from lanewise._lowering import program

TIERS = cpu.TIERS


@contextmanager
def lowering_for(tier):
    """What is planned inside must not be run."""
    ladder = ("portable", "avx2") if tier == "avx2" else ("portable", *TIERS[2:])
    with (
        patch.object(selection, "cpu", lambda: SimpleNamespace(isas=ladder)),
        patch.object(program, "_kernel_table", lambda tier: program.ffi.NULL),
        patch("lanewise._dispatch.call.CACHE", {}),
        patch("lanewise._dispatch.compiled.CACHE", {}),
        patch("lanewise._primitives.resize.endings.gains_by_streaming", lambda: False),
        cpu._in_force(tier),
    ):
        yield
