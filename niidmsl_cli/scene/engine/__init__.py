"""Separate one camera's frames in order, for files, streams and `Subtractor` alike."""
