"""Stop at the `linalg` stage, run a pass of one's own, and go on to native code.

python examples/own_pass.py
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from xdsl.context import Context
from xdsl.dialects import arith, math
from xdsl.dialects.builtin import FloatAttr, ModuleOp, f32
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

import unspool


@dataclass(frozen=True)
class CheapExp(ModulePass):
    """Approximate exp(x) by max(1 + x/n, 0)^n, where n is 2 to the power of `squarings`."""

    name = "cheap-exp"

    squarings: int = 8

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for exp in [found for found in op.walk() if isinstance(found, math.ExpOp) and found.result.type == f32]:
            zero, one, step = (arith.ConstantOp(FloatAttr(number, f32)) for number in (0.0, 1.0, 0.5**self.squarings))
            scaled = arith.MulfOp(exp.operand, step)
            base = arith.AddfOp(scaled, one)
            ops = [zero, one, step, scaled, base, arith.MaximumfOp(base, zero)]
            for _ in range(self.squarings):
                ops.append(arith.MulfOp(ops[-1], ops[-1]))
            for new in ops:
                new.location = exp.location  # errors and the profile name a node by it
            Rewriter.replace_op(exp, ops)


if __name__ == "__main__":
    path = Path(__file__).with_name("scorer.onnxtxt")
    module = unspool.lower(path, to="linalg")
    CheapExp().apply(Context(), module)

    features = np.array([[1.0, 2.0, 0.5]], np.float32)
    print("exact:", *unspool.compile(path)(features)[0][0])
    print("cheap:", *unspool.compile(module)(features)[0][0])
