"""Footage that is stored as images: stills, folders of them, TIFF stacks and arrays."""
