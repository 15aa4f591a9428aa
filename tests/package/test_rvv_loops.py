"""`python -m benchmarks rvv-loops` finds the loops that it is to judge, and their spills."""

import shutil

import pytest
from benchmarks.rvv.loops.command import faults, gemm_loops
from benchmarks.rvv.loops.disassembly import parse
from benchmarks.rvv.loops.flow import innermost_loops, spills
from benchmarks.rvv.loops.pipeline import cycles

# An outer loop around two inner ones. The second spills, and also loads whole registers from its source.
LISTING = """
0000000000000000 <tile>:
   0:  vsetvli  zero, a2, e32, m4, ta, ma
   4:  addi  a5, sp, 0x10
   8:  vs4r.v  v8, (a5)
   c:  vle32.v  v28, (a0)
  10:  vfmacc.vf  v8, fa0, v28
  14:  vfmacc.vf  v12, fa1, v28
  18:  bnez  a1, 0xc <tile+0xc>
  1c:  vsetvli  zero, a2, e16, m4, ta, ma
  20:  j  0x34 <tile+0x34>
  24:  csrr  a5, vlenb
  28:  add  a5, sp, a5
  2c:  vl4r.v  v8, (a5)
  30:  vfmacc.vf  v8, fa0, v28
  34:  mv  a5, a0
  38:  vl4re16.v  v28, (a5)
  3c:  bltu  a3, a4, 0x24 <tile+0x24>
  40:  bnez  a6, 0x0 <tile>
  44:  ret
"""
(TILE,) = parse("rvv/product/tile.c", LISTING)
LOOPS = gemm_loops(list(innermost_loops(TILE)))


def test_only_innermost_loops_are_found_with_their_types():
    found = {sew: (loop.body[0].address, len(loop.body), loop.registers) for sew, loop in LOOPS.items()}
    assert found == {"e32": (0xC, 4, 8), "e16": (0x34, 7, 4)}
    assert len(list(innermost_loops(TILE))) == 2


def test_only_accesses_to_the_stack_are_spills():
    assert sorted(TILE.code[i].address for i in spills(TILE.code)) == [0x8, 0x2C]
    assert (LOOPS["e32"].spills, LOOPS["e16"].spills) == (0, 1)


def test_a_slow_or_spilling_loop_fails():
    assert faults(LOOPS["e32"], 10) == []
    assert "1.26 cycles" in faults(LOOPS["e32"], 10.1)[0]
    assert faults(LOOPS["e16"], 4) == ["has 1 spills"]


@pytest.mark.skipif(not shutil.which("llvm-mca-22"), reason="needs Debian's llvm-22")
def test_the_model_is_told_the_grouping():
    (narrow,) = parse("", LISTING.replace("m4", "m1"))
    wide_time, narrow_time = cycles([LOOPS["e32"], next(innermost_loops(narrow))])
    assert wide_time >= LOOPS["e32"].registers
    assert wide_time > narrow_time
