"""One video file: its index, its damage and its frames."""
