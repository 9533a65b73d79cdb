"""Uniform families: the built-in ones, those that users write, their generators and the audit."""
