"""Says what ops do to memory, where xDSL does not. Dead code and `cse` go by that."""

from __future__ import annotations

from functools import partial

from xdsl.dialects import affine, arith, bufferization, vector
from xdsl.dialects.builtin import MemRefType
from xdsl.dialects.linalg import Linalg
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import Operation, OpTraits
from xdsl.traits import (
    EffectInstance,
    IsTerminator,
    MemoryAllocEffect,
    MemoryEffect,
    MemoryReadEffect,
    NoMemoryEffect,
    OpTrait,
)


class _PureOnTensors(MemoryEffect):
    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance] | None:
        return None if any(isinstance(found, MemRefType) for found in op.operand_types) else set()


def _give(trait: OpTrait, *kinds: type[Operation]) -> None:
    for kind in kinds:
        kind.traits = OpTraits(partial(lambda own: (*own, trait), kind.traits))


def repair() -> None:
    _give(NoMemoryEffect(), arith.RemUIOp, arith.ExtSIOp, affine.MinOp, IndexOp, bufferization.ToBufferOp)
    _give(NoMemoryEffect(), vector.BitcastOp, vector.CreateMaskOp, vector.ReductionOp)
    _give(MemoryReadEffect(), vector.LoadOp, vector.MaskedLoadOp, vector.TransferReadOp, affine.LoadOp)
    _give(MemoryReadEffect(), bufferization.ToTensorOp)
    _give(MemoryAllocEffect(), bufferization.AllocTensorOp)
    computing = [
        kind for kind in Linalg.operations if not kind.has_trait(MemoryEffect) and not kind.has_trait(IsTerminator)
    ]
    _give(_PureOnTensors(), *computing)
