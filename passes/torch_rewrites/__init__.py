"""Rewrites whose operands and results are `torch` ops."""
