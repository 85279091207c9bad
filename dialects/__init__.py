"""Ops, types, verifiers and shape rules. Importing this package alone does not load xDSL."""
