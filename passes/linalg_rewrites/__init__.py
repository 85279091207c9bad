"""Rewrites within the `linalg` stage, whoever wrote it. They build with `linalg_builder`."""
