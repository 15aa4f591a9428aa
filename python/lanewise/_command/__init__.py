"""The command line. It needs only the run-time dependencies, so that it works on any board."""

import argparse
import faulthandler
from collections.abc import Sequence

from lanewise._command import bench, check, info, run


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    parser = argparse.ArgumentParser(prog="python -m lanewise", description="Run a model, or examine this machine.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose in {
        "info": "print the versions, the CPU, the tier in use and why each higher one is off",
        "check": "compare every usable tier with the float64 reference; the exit status is 1 on a mismatch",
        "bench": "time every usable tier beside NumPy and a copy, and on a small network, on one thread",
        "run": "run an ONNX model, on random input if none is given, and print its outputs' shapes and its times",
    }.items():
        commands.add_parser(name, help=purpose, description=purpose)
    commands.choices["bench"].add_argument("--json", action="store_true", help="print JSON in place of the table")
    run.add_arguments(commands.choices["run"])
    options = parser.parse_args(arguments)

    if options.command == "run":
        try:
            print(run.run(options))
        except (OSError, ValueError, TypeError, IndexError, NotImplementedError, MemoryError) as error:
            parser.exit(1, f"error: {error}\n")
        return 0
    if options.command == "check":
        faulthandler.enable(2)  # an illegal instruction on an untried CPU should say where it was met
        return 0 if check.check() else 1
    print(info.info() if options.command == "info" else bench.bench(as_json=options.json))
    return 0
