"""Render the sample videos and their truth: `python -m sample_videos.generator`."""
