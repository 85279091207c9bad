"""Rewrites whose result ONNX can express, so that export and compilation both gain from them.

The names here are what a rewrite is written with, in unspool or in a package of your own: see docs/rewrites.md.
"""

from unspool.dialects.core.errors import require
from unspool.passes.onnx_rewrites.building import op
from unspool.passes.onnx_rewrites.nodes import Node, Value
from unspool.passes.onnx_rewrites.registry import outside_rewrites as rewrites

__all__ = ["Node", "Value", "op", "require", "rewrites"]
