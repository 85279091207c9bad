"""What the ways out to StableHLO and to TOSA share. Both dialects have only tensors, and no run-time checks."""
