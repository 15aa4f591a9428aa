"""Resizing: options become geometry, geometry one table for each axis, the tables pictures, and each picture a stage.

`lowering.py` lists the algorithms. csrc/interface/resize.h says how the driver goes through a picture.
"""
