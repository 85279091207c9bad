"""PyTorch's operators as `torch` ops. It never imports PyTorch."""

import importlib
import pkgutil

from unspool.passes.aten_to_torch import ops

for _family in pkgutil.iter_modules(ops.__path__):
    importlib.import_module(f"{ops.__name__}.{_family.name}")
