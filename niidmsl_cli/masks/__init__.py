"""From a frame and its background to a mask.

Images are float32 planes (3, h, w) on the 0-255 display scale; grey fills all three planes.
"""
