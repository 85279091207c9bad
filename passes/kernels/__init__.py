"""Kernels, whatever the target: which ops fuse, in which order tensors are stored, and which kernels share rows.

It may import the conversion to linalg and all below that. No pass here merges op bodies: a schedule asks for the
element at an index, and that index is followed back through the kernel.
"""
