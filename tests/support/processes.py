"""Runs code in a new interpreter, for what is decided at import or could harm the test process."""

import os
import pickle
import resource
import subprocess
import sys
import textwrap
from pathlib import Path

TESTS = str(Path(__file__).parent.parent)
SETTINGS = ("LANEWISE_MAX_ISA", "LANEWISE_NUM_THREADS", "OMP_NUM_THREADS")


def run_python(code, timeout=120, **environment):
    """The last line the code prints, or that of its traceback. Of the SETTINGS, only those given here are set."""
    inherited = {name: value for name, value in os.environ.items() if name not in SETTINGS}
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, env=inherited | environment, capture_output=True, text=True, timeout=timeout)
    assert done.returncode >= 0, f"killed by signal {-done.returncode}: {done.stderr}"
    return (done.stderr if done.returncode else done.stdout).splitlines()[-1]


_LOAD_AND_EVALUATE = """
import pickle, sys
stored, expression, names, sys.path[:0] = pickle.load(sys.stdin.buffer)
loaded = pickle.loads(stored)
pickle.dump(eval(expression, pickle.loads(names) | {"loaded": loaded}), sys.stdout.buffer)
"""


def load_in_new_process(stored, expression="loaded", *, environment=None, **names):
    """The value of an expression in `loaded` and `names`, in a process that has done nothing but load `stored`."""
    given = pickle.dumps(
        (stored, expression, pickle.dumps(names), [path for path in sys.path if path.startswith(TESTS)])
    )
    command = [sys.executable, "-c", _LOAD_AND_EVALUATE]
    done = subprocess.run(command, input=given, env=os.environ | (environment or {}), capture_output=True, timeout=120)
    if done.returncode:
        raise ChildProcessError(done.stderr.decode())
    return pickle.loads(done.stdout)


def cap_memory(more_bytes=2 << 30):
    """Lets this process map only so much more than it has: the sanitizers reserve terabytes before they start."""
    with open("/proc/self/statm") as pages:
        limit = int(pages.read().split()[0]) * resource.getpagesize() + more_bytes
    resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
