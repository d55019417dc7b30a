"""The Python interface for video. docs/api.md describes it."""
