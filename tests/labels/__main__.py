"""`PYTHONPATH=python:tests python -m labels` writes the tables anew. Read the difference before committing it."""

from pathlib import Path

from support.labels import table_entry

from .cases import FAMILIES

for family, cases in FAMILIES.items():
    entries = (table_entry(name, call) for name, call in cases.items())
    Path(__file__).with_name(f"{family}.txt").write_text("\n\n".join(entries) + "\n")
