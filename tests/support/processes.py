"""Runs code in a new interpreter, for what is decided at import or could harm the test process."""

import os
import resource
import subprocess
import sys
import textwrap

SETTINGS = ("LANEWISE_MAX_ISA", "LANEWISE_NUM_THREADS", "OMP_NUM_THREADS")


def run_python(code, timeout=120, **environment):
    """The last line the code prints, or that of its traceback. Of the SETTINGS, only those given here are set."""
    inherited = {name: value for name, value in os.environ.items() if name not in SETTINGS}
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, env=inherited | environment, capture_output=True, text=True, timeout=timeout)
    assert done.returncode >= 0, f"killed by signal {-done.returncode}: {done.stderr}"
    return (done.stderr if done.returncode else done.stdout).splitlines()[-1]


def cap_memory(more_bytes=2 << 30):
    """Lets this process map only so much more than it has: the sanitizers reserve terabytes before they start."""
    with open("/proc/self/statm") as pages:
        limit = int(pages.read().split()[0]) * resource.getpagesize() + more_bytes
    resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
