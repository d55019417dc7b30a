"""A camera's consecutive video files as one source."""
