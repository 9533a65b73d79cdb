"""Benchmark sets for neural-network verifiers, in the layout of VNN-COMP. docs/vnncomp.md describes them."""
