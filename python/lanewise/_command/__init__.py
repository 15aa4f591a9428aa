"""The command line. It needs only the run-time dependencies, so that it works on any board."""

import argparse
import faulthandler
from collections.abc import Sequence

from lanewise._command import bench, check, info


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    parser = argparse.ArgumentParser(prog="python -m lanewise", description="Examine lanewise on this machine.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose in {
        "info": "print the versions, the CPU, the tier in use and why each higher one is off",
        "check": "compare every usable tier with the float64 reference; the exit status is 1 on a mismatch",
        "bench": "time every usable tier beside NumPy and a copy, on one thread",
    }.items():
        commands.add_parser(name, help=purpose, description=purpose)
    commands.choices["bench"].add_argument("--json", action="store_true", help="print JSON in place of the table")
    options = parser.parse_args(arguments)

    if options.command == "check":
        faulthandler.enable(2)  # an illegal instruction on an untried CPU should say where it was met
        return 0 if check.check() else 1
    print(info.info() if options.command == "info" else bench.bench(as_json=options.json))
    return 0
