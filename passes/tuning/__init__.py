"""The tuned road from linalg to loops.

`fuse-kernels` groups ops into kernels, each an `scf.execute_region`. `assign-layouts`, `pack-weights` and `fuse-rows`
rearrange those. The schedules then turn each into a call of a function of vectorised loops. No pass here merges op
bodies: a schedule asks for the element at an index, and `evaluation.py` follows that index back through the kernel.
"""
