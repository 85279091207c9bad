"""The schedule for a `kernel.rows`: its kernels run one after another, on one block of rows at a time."""
