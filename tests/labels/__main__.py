"""Records this machine's targets, then the tables. Read the difference before committing it.

PYTHONPATH=python python -m tests.labels
ci/qemu -m tests.labels targets          # after a change to an RVV tier's slots or tuning, and before the above
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from lanewise._dispatch.cpu import TARGETS
from support.labels import table_entry
from support.targets import RECORDS, record_of

from .cases import FAMILIES

for name, target in TARGETS.items():
    (RECORDS / f"{name}.json").write_text(json.dumps(record_of(target), indent=2) + "\n")

if sys.argv[1:] != ["targets"]:
    for family, cases in FAMILIES.items():
        entries = (table_entry(name, call) for name, call in cases.items())
        Path(__file__).with_name(f"{family}.txt").write_text("\n\n".join(entries) + "\n")
