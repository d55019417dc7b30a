"""Encoders for videos, masks, stacks and clips."""
