"""Prints the coefficients of `elementary/`: minimax fits of the relative error, by Lawson's iteration."""

import math

import numpy as np

erf = np.vectorize(math.erf)


def nodes(low, high, count=4000):
    return (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(count) + 0.5) / count)


def fit(t, target, scale, degree, denominator_degree=0):
    """P and Q, with P(0) = target(0) left free and Q(0) = 1, that minimise max |P(t) / Q(t) - target| / scale."""
    unit = np.abs(t).max()
    powers = (t[:, None] / unit) ** np.arange(max(degree, denominator_degree) + 1)
    columns = np.hstack([powers[:, : degree + 1], -target[:, None] * powers[:, 1 : denominator_degree + 1]])
    weights, q_values, best = np.ones_like(t), np.ones_like(t), (np.inf, None, None)
    for _ in range(400):
        rows = np.sqrt(weights) / np.abs(scale * q_values)
        solution = np.linalg.lstsq(columns * rows[:, None], target * rows, rcond=None)[0]
        p, q = solution[: degree + 1], np.append(1, solution[degree + 1 :])
        q_values = powers[:, : len(q)] @ q
        error = np.abs((powers[:, : len(p)] @ p / q_values - target) / scale)
        if error.max() < best[0]:
            best = error.max(), p / unit ** np.arange(len(p)), q / unit ** np.arange(len(q))
        weights = weights * np.sqrt(error) + 1e-30
        weights /= weights.max()
    return best


def show(name, error, *polynomials):
    print(f"{name}: relative error {error:.2e}")
    for coefficients in polynomials:
        if len(coefficients) > 1:
            print("  (" + ", ".join(str(np.float32(c)) for c in coefficients) + ")")


def main():
    r = nodes(-0.3467, 0.3467)
    show("exp(r) = 1 + r P(r)", *fit(r, np.expm1(r) / r, np.exp(r) / r, 4))
    x = nodes(-1, 1)
    show("expm1(x) = x (1 + x P(x))", *fit(x, (np.expm1(x) / x - 1) / x, np.expm1(x) / x**2, 7))
    f = nodes(math.sqrt(0.5) - 1, math.sqrt(2) - 1)
    show("log(1 + f) = f + f^2 P(f)", *fit(f, (np.log1p(f) - f) / f**2, np.log1p(f) / f**2, 7))
    x = nodes(1e-4, 0.625)
    show("tanh(x) = x + x^3 P(x^2)", *fit(x * x, (np.tanh(x) - x) / x**3, np.tanh(x) / x**3, 4))
    x = nodes(1e-4, 1)
    show("erf(x) = x + x P(x^2)", *fit(x * x, erf(x) / x - 1, erf(x) / x, 6))
    x, rest = nodes(1, 4), np.vectorize(math.erfc)
    show("erf(x) = 1 - exp(P(x))", *fit(x, np.log(rest(x)), np.minimum(1 / rest(x), 1e5), 6))
    x = nodes(1e-4, 4)
    allowed = np.where(x < 3, 1, 0.02)  # Less in the tail, which GELU keeps.
    show("erf(x) = 1 - 2^(x P(x))", *fit(x, np.log2(rest(x)) / x, allowed / rest(x) / x, 7))
    r = nodes(-0.5, 0.5)
    show("2^r = 1 + r P(r)", *fit(r, np.expm1(r * math.log(2)) / r, 2**r / r, 4))
    x = nodes(1e-2, 1)
    show("sinh(x) = x + x^3 P(x^2)", *fit(x * x, (np.sinh(x) - x) / x**3, np.sinh(x) / x**3, 2))
    show("atan(x) = x + x^3 P(x^2)", *fit(x * x, (np.arctan(x) - x) / x**3, np.arctan(x) / x**3, 7))
    x = nodes(1e-2, 0.5)
    show("asin(x) = x + x^3 P(x^2)", *fit(x * x, (np.arcsin(x) - x) / x**3, np.arcsin(x) / x**3, 4))
    x = nodes(1e-2, math.pi / 4)
    show("sin(x) = x + x^3 P(x^2)", *fit(x * x, (np.sin(x) - x) / x**3, np.sin(x) / x**3, 2))
    show("cos(x) = 1 + x^2 P(x^2)", *fit(x * x, (np.cos(x) - 1) / x**2, np.cos(x) / x**2, 3))


if __name__ == "__main__":
    main()
