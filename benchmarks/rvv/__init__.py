"""Work on RISC-V, counted under QEMU and weighed by a model."""
