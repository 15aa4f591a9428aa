"""Shared by the tests: random problems, arrays with awkward strides, and error bounds around the reference."""
