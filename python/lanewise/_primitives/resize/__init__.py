"""Resizing: options become geometry, geometry one table for each axis, and the tables a stage."""
