"""Commands that run many compiles: comparisons, families and benchmark sets."""
