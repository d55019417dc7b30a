"""The records of consecutive parts as those of one pass."""
