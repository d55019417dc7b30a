"""Views that share their pixels: a stack's channels, or aligned cameras."""
