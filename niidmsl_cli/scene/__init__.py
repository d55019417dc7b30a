"""The background of a video, on top of the solver."""
