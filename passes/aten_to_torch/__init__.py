"""PyTorch's operators as `torch` ops. It may import ONNX's lowerings, whose logic it shares, and never PyTorch."""

import importlib
import pkgutil

from unspool.passes.aten_to_torch import ops

for _family in pkgutil.iter_modules(ops.__path__):
    importlib.import_module(f"{ops.__name__}.{_family.name}")
