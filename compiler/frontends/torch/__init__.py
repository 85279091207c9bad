"""PyTorch programs as modules of the `torch` stage. PyTorch is `pytorch` here, and the dialect `torch`."""
