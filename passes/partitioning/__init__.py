"""Splits a model of the `onnx` or the `torch` stage into parts that a back end supports, and a host that calls them.

`graph` says what each op reads, `units` which ops must stay together, `placement` where each goes, and `outlining`
makes a model of each part.
"""

from __future__ import annotations
