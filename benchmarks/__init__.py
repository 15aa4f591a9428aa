"""The measuring tools: `benchmarks/run --help`, or `python -m benchmarks --help` from the checkout."""

import os
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lanewise-benchmarks"
ONEDNN = CACHE / "onednn/lib/libdnnl.so.3"  # where benchmarks/run puts it
