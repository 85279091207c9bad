"""Special functions of float64 tensors, from their series, continued fractions and asymptotic expansions."""
