"""`info`: what a bug report needs."""

import os
import platform
from typing import Any

import _cffi_backend  # type: ignore[import-not-found, import-untyped, unused-ignore]
import numpy as np

import lanewise
from lanewise._dispatch.cpu import LADDER, compiler, cpuinfo, why_unusable
from lanewise._dispatch.detection import cpuinfo_values

_VARIABLES = ("LANEWISE_MAX_ISA", "LANEWISE_NUM_THREADS", "OMP_NUM_THREADS")


def _model() -> str:
    return next((name for key in ("model name", "uarch") for name in cpuinfo_values(cpuinfo(), key)), "unknown")


def facts() -> dict[str, Any]:
    cpu = lanewise.cpu()
    return {
        "lanewise": lanewise.__version__,
        "compiler": compiler(),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "cffi": _cffi_backend.__version__,
        "system": f"{platform.system()} {platform.release()}",
        "arch": cpu.arch,
        "cpu": _model(),
        "features": " ".join(cpu.features),
        "vlen": cpu.vlen,
        "threads": lanewise.get_num_threads(),
        "environment": " ".join(f"{name}={os.environ[name]}" for name in _VARIABLES if name in os.environ),
        "tier": cpu.isa,
    }


def info() -> str:
    lines = [f"{name:<14}{value}" for name, value in facts().items() if value]
    for tier in reversed(LADDER):
        reason = why_unusable(tier)
        lines.append(f"  {tier:<12}{f'off: {reason}' if reason else 'usable'}")
    return "\n".join(lines)
