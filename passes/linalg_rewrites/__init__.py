"""Rewrites within the `linalg` stage, whoever wrote it. They may build with the lowerings of `torch_to_linalg`."""
