"""3x3 convolutions with fewer multiplications."""
