"""The ops that ONNX Runtime's optimisers and quantisers write. Having no schemas, they get their defaults here."""

from functools import partial

from unspool.passes.onnx_to_torch import registry

DOMAIN = "com.microsoft"
lowers = partial(registry.lowers, domain=DOMAIN)
