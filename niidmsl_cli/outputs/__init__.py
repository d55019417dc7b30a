"""The files that a job writes.

The per-camera classes are sinks: call `add` with each frame's result in order, then `close`.
"""
