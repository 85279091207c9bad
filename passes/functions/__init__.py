"""Plain functions over `Tensor`, which the front ends bind their operators to. They import only the dialects."""
