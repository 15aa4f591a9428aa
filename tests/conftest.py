"""What the whole suite shares: the `tier` fixture, `--tiers`, and the hypothesis profiles.

Choose a profile with `--hypothesis-profile`: `quick` (the default), `emulated` (for QEMU) or `thorough`.
"""

import weakref
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, Phase, settings

import lanewise as lw
from lanewise._dispatch import call
from lanewise._dispatch.cpu import LADDER, TARGETS, why_unusable
from lanewise._graph import schedule
from lanewise._primitives.product.packing import Packing
from lanewise._trace import fused

pytest.register_assert_rewrite("support")

for name, examples in {"emulated": 2, "quick": 15, "thorough": 200}.items():
    settings.register_profile(
        name,
        max_examples=examples,
        derandomize=True,
        phases=[Phase.explicit, Phase.generate],  # a smaller seed is no smaller a problem
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        # `tier` is meant to last for all of a test's examples, and no time limit suits an emulator.
        suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
    )


def pytest_addoption(parser):
    parser.addoption("--tiers", help="test only these tiers (comma-separated), and fail if one is unusable")


def chosen_tiers(config):
    named = config.getoption("--tiers")
    return list(lw.cpu().isas) if named is None else named.split(",")


def pytest_configure(config):
    settings.load_profile(config.getoption("--hypothesis-profile") or "quick")
    unusable = [name for name in chosen_tiers(config) if name not in lw.cpu().isas]
    if unusable:
        raise pytest.UsageError(f"--tiers names {unusable}, but the usable tiers are {list(lw.cpu().isas)}")


def pytest_report_header(config):
    return f"lanewise tiers: {', '.join(chosen_tiers(config))}"


def pytest_terminal_summary(terminalreporter, config):
    """Even a quiet run says which tiers it could not test."""
    for name in LADDER if config.getoption("--tiers") is None else ():
        if reason := why_unusable(name):
            terminalreporter.write_line(f"SKIPPED the tests of the {name} tier: {reason}", yellow=True)


def only_adds_later_families(tier):
    return {slot.partition(".")[0] for slot in TARGETS[tier].own_slots} == {"product", "rows", "camera"}


def pytest_generate_tests(metafunc):
    if "tier" in metafunc.fixturenames:
        tiers = chosen_tiers(metafunc.config)
        needs_none_of_those = metafunc.definition.path.parent.name in ("elementwise", "pooling", "resize")
        if needs_none_of_those and metafunc.config.getoption("--tiers") is None:
            tiers = [tier for tier in tiers if not only_adds_later_families(tier)]  # it would repeat its parent
        metafunc.parametrize("tier", tiers, indirect=True)


@pytest.fixture
def tier(request):
    """Runs the test once on each tier, and gives its name."""
    with lw.max_isa(request.param):
        yield request.param


@pytest.fixture
def work(monkeypatch):
    """Counts what fused functions do beside running: `traces`, `compiles` of a graph, and `dispatches` of a kernel."""
    counts = SimpleNamespace(traces=0, compiles=0, dispatches=0)

    def count_calls(module, name, counter):
        original = getattr(module, name)

        def counted(*args, **kwargs):
            vars(counts)[counter] += 1
            return original(*args, **kwargs)

        monkeypatch.setattr(module, name, counted)

    count_calls(fused, "record", "traces")
    count_calls(fused, "PartitionedGraph", "compiles")
    count_calls(schedule, "lookup", "dispatches")
    return counts


@pytest.fixture
def compiles(monkeypatch):
    """The name of the primitive of each call that is compiled."""
    names, original = [], call.compile_and_cache

    def counted(key):
        names.append(key[0].name)
        return original(key)

    monkeypatch.setattr(call, "compile_and_cache", counted)
    return names


@pytest.fixture
def restore_threads():
    count = lw.get_num_threads()
    yield
    lw.set_num_threads(count)


@pytest.fixture
def packs(monkeypatch):
    """A weak reference to the memory of each pack that is made of a constant."""
    made, pack = [], Packing.pack

    def recorded(*args):
        packed = pack(*args)
        made.append(weakref.ref(packed.base))
        return packed

    monkeypatch.setattr(Packing, "pack", recorded)
    return made
