"""The inner loops of the RVV kernels, as compiled: their cycles by llvm-mca, and their spills."""
