"""Measurements that need a new process each time."""

import json
import os
import subprocess
import sys
from typing import Any


def run_module(module: str, *arguments: object, threads: int) -> Any:
    """What it prints, as JSON."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    environment = os.environ | {"LANEWISE_NUM_THREADS": str(threads)}
    return json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)
