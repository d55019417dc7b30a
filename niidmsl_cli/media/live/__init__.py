"""Standard input and network streams."""
