"""The parts that a recipe assembles into a network."""
