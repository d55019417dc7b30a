"""The decision network: its inputs, its weights and the kernels that run it."""
