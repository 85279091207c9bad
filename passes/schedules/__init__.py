"""How kernels become loops, in a folder for each kind of machine. It may import `kernels` and all below that."""
