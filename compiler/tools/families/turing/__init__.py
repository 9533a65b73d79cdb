"""Turing machines as families: the two constructions, their size bounds, and the .tm file."""
