"""Modules of any stage as MLIR text, and back, under the path that programs import."""

from unspool.frontends.mlir.printing import print_mlir
from unspool.frontends.mlir.text import SourceError, make_context, parse_mlir, verify

__all__ = ["SourceError", "make_context", "parse_mlir", "print_mlir", "verify"]
