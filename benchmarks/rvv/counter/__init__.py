"""Counts by a QEMU plugin, which unlike the trace is quick enough for whole models, but needs a QEMU built for it."""
