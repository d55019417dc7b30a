"""One job from start to end: sample, fit, stream the frames, write the outputs.

Nothing is imported here, so that describing a job loads no numeric library.
"""
