"""The ways in which a scene's background follows its footage."""
