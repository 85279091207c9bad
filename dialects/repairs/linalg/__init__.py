"""Upstream's linalg on tensors, whole. xDSL has a quarter of its named ops, and some of those with a wrong body."""

from unspool.dialects.repairs.linalg import compound, named, own_syntax


def repair() -> None:
    named.repair()
    own_syntax.repair()
    compound.register()
