"""Emulated ARM boards: real Debian kernels under QEMU. See docs/emulated-boards.md."""
