"""Footage in and files out."""
