"""How users cap the tier: `max_isa` and LANEWISE_MAX_ISA."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

import lanewise as lw
from lanewise._dispatch.cpu import current_target
from support.primitives import consult, sample
from support.processes import run_python


@pytest.mark.emulated
def test_max_isa_nests_and_restores_after_an_error():
    best = lw.cpu().isa
    with pytest.raises(KeyError), lw.max_isa("PORTABLE"):
        with lw.max_isa(best):
            assert current_target().name == best
        assert current_target().name == "portable"
        raise KeyError
    assert current_target().name == best


@pytest.mark.emulated
def test_a_cap_above_the_machine_gives_its_best_tier():
    with lw.max_isa({"x86_64": "avx512", "riscv64": "rvv_zvfh"}.get(lw.cpu().arch, "portable")):
        assert current_target().name == lw.cpu().isa


def test_max_isa_stays_in_its_thread():
    with ThreadPoolExecutor(1) as other:
        other.submit(int).result()
        with lw.max_isa("portable"):
            assert other.submit(current_target).result().name == lw.cpu().isa


def test_max_isa_stays_in_its_task():
    async def tier_under(cap):
        with lw.max_isa(cap):
            await asyncio.sleep(0)
            return current_target().name

    async def interleaved():
        return await asyncio.gather(*map(tier_under, lw.cpu().isas))

    assert tuple(asyncio.run(interleaved())) == lw.cpu().isas


def test_bad_caps_are_refused_at_the_call():
    with pytest.raises(ValueError, match=r"name must be one of 'portable'.*got 'sse2'"):
        lw.max_isa("sse2")
    with pytest.raises(ValueError, match="another architecture"):
        lw.max_isa("avx2" if lw.cpu().arch == "riscv64" else "rvv")
    with pytest.raises(TypeError, match=r"must be a string.*got int"):
        lw.max_isa(2)


@pytest.mark.skipif(lw.cpu().arch != "x86_64", reason="needs x86")
def test_the_environment_sets_a_ceiling():
    code = """
        import lanewise as lw
        from lanewise._dispatch.cpu import current_target, why_unusable
        with lw.max_isa("avx2"):
            print(lw.cpu().isas, current_target().name, why_unusable("avx2"))
    """
    assert run_python(code, LANEWISE_MAX_ISA="Portable") == "('portable',) portable LANEWISE_MAX_ISA is portable"
    assert run_python(code, LANEWISE_MAX_ISA="") == run_python(code, LANEWISE_MAX_ISA="avx512") == run_python(code)
    assert run_python(code, LANEWISE_MAX_ISA="fast").startswith("ValueError: LANEWISE_MAX_ISA must be one of")


@pytest.mark.skipif("avx512" not in lw.cpu().isas, reason="needs AVX-512")
def test_a_cap_of_avx2_keeps_products_off_avx512():
    assert consult(lw.plan, "conv", sample()).isa == "avx512"
    with lw.max_isa("avx2"):
        assert consult(lw.plan, "conv", sample()).isa == "avx2"
    code = """
        import lanewise as lw
        from lanewise._dispatch.cpu import why_unusable
        square = lw.Spec((64, 64), "float32")
        with lw.max_isa("avx512"):
            print(lw.cpu().isas, lw.plan(lw.matmul, square, square).isa, why_unusable("avx512"))
    """
    assert run_python(code, LANEWISE_MAX_ISA="avx2") == "('portable', 'avx2') avx2 LANEWISE_MAX_ISA is avx2"


def test_plans_follow_the_cap_in_force():
    def chosen():
        return consult(lw.plan, "max_pool", sample(shape=(1, 14, 14, 64))).isa

    before = chosen()
    with pytest.raises(KeyError), lw.max_isa("portable"):
        with lw.max_isa("portable"):
            assert chosen() == "portable"
        assert chosen() == "portable"
        raise KeyError
    assert chosen() == before


def test_plans_follow_the_environments_ceiling():
    code = "import lanewise as lw; print(lw.plan(lw.max_pool, lw.Spec((9, 9, 64), 'float32'), 3, layout='hwc').isa)"
    assert run_python(code, LANEWISE_MAX_ISA="portable") == "portable"
