"""Shorthand for building upstream ops: scalars and loop nests. It may import the analysis."""
