"""Finding programs from examples and specifications."""
