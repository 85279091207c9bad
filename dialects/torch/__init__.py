"""The `torch` dialect: a small set of ATen-like ops on builtin tensors, and a builder that reads like PyTorch.

Each op is a function here: `torch.add(a, b)`, or `a + b`, builds one with the current `TorchBuilder`.
"""

from xdsl.ir import Dialect

from unspool.dialects.torch.building import *
from unspool.dialects.torch.contraction import *
from unspool.dialects.torch.control import *
from unspool.dialects.torch.definition import *
from unspool.dialects.torch.fused import *
from unspool.dialects.torch.literals import ConstantOp, FromSizesOp, ItemOp
from unspool.dialects.torch.movement import *
from unspool.dialects.torch.ordered import *
from unspool.dialects.torch.pointwise import *
from unspool.dialects.torch.pooling import *
from unspool.dialects.torch.reduction import *
from unspool.dialects.torch.tensor import *

TORCH = Dialect("torch", [ConstantOp, FromSizesOp, ItemOp, *(found.op for found in DEFINITIONS.values())])
