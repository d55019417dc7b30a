"""Trains the decision network. It needs PyTorch and the real footage; see docs/network.md."""
