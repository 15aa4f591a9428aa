"""The measuring tools: `benchmarks/run --help`, or `python -m benchmarks --help` from the checkout."""

import os
from pathlib import Path

# Where benchmarks/run puts it.
ONEDNN = (
    Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lanewise-benchmarks/onednn/lib/libdnnl.so.3"
)
