"""`python -m support.hostile MODULE SEED COUNT` makes that many calls, and prints each name's outcomes as JSON.

It is a process of its own, under a memory cap. Each call goes to stderr first, so the last line explains a crash.
"""

import faulthandler
import json
import math
import signal
import sys
import warnings
from collections import Counter
from importlib import import_module
from operator import attrgetter

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st

import lanewise as lw

from ..processes import cap_memory
from . import scenarios_of
from .arguments import Choices
from .verdicts import Fault, Refused

SECONDS_FOR_A_CALL = 120


def feed(scenario, function, start, count):
    """Counts the results and the refusals. Under "fault" is the simplest call that ended in neither, if one did."""
    outcomes = Counter()

    @seed(start)
    @settings(
        max_examples=count,
        phases=[Phase.generate, Phase.shrink],
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(st.data())
    def call(data):
        signal.alarm(SECONDS_FOR_A_CALL)
        choices = Choices(data.draw)
        with lw.max_isa(choices.among(lw.cpu().isas)), warnings.catch_warnings():
            warnings.simplefilter("error")
            # What a graph leaves to NumPy warns as NumPy does, of an integer divided by zero for one.
            warnings.filterwarnings("ignore", category=RuntimeWarning, module="lanewise._graph.launches")
            try:
                scenario(choices, function)
                outcomes["results"] += 1
            except Refused:
                outcomes["refusals"] += 1

    try:
        call()
    except Fault as fault:
        outcomes["fault"] = str(fault)
    return outcomes


def main(module, start, count):
    scenarios, outcomes = scenarios_of(module), {}
    cap_memory()
    faulthandler.enable()
    faulthandler.register(signal.SIGALRM, chain=True)
    shares = sum(share for share, _ in scenarios.values())
    # Small shares first: a function with few arguments runs out of different calls, and leaves the rest to others.
    for name, (share, scenario) in sorted(scenarios.items(), key=lambda item: item[1][0]):
        function = attrgetter(name.partition("(")[0])(import_module(module))
        wanted = max(math.ceil(count * share / shares), 1)
        outcomes[name] = made = feed(scenario, function, f"{name} {start}", wanted)
        count, shares = count - min(made["results"] + made["refusals"], wanted), shares - share
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
