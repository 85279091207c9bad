"""Elementary functions of float32 vectors as polynomials, for the `approximate-math` pass.

Coefficients that are listed are minimax fits of the relative error, lowest power first, from
`test/passes/linalg_to_loops/fit_approximations.py`. The errors stated here were sampled against the exact result, with
and without fused multiply-adds. Every function keeps NaN, the infinities and the sign of zero.
"""
