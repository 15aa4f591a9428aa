"""The machinery of `lanewise.torch`. Importing any module here imports torch."""
