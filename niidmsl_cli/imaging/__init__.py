"""Frames and masks in memory, and operations on them that know nothing of files or models."""
