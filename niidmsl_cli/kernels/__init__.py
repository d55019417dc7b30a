"""How Numba kernels are written, compiled and cached."""
