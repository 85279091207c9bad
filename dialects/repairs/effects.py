"""Says what ops do to memory, where xDSL does not. Dead code and `cse` go by that."""

from __future__ import annotations

from functools import partial

from xdsl.dialects import arith, bufferization, vector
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


def give(trait: OpTrait, *kinds: type[Operation]) -> None:
    for kind in kinds:
        kind.traits = OpTraits(partial(lambda own: (*own, trait), kind.traits))


def repair() -> None:
    give(NoMemoryEffect(), arith.RemUIOp, arith.ExtSIOp, IndexOp, bufferization.ToBufferOp)
    give(NoMemoryEffect(), vector.BitcastOp, vector.CreateMaskOp, vector.ReductionOp)
    give(MemoryReadEffect(), vector.LoadOp, vector.MaskedLoadOp, vector.TransferReadOp)
    give(MemoryReadEffect(), bufferization.ToTensorOp)
    give(MemoryAllocEffect(), bufferization.AllocTensorOp)
    computing = [
        kind for kind in Linalg.operations if not kind.has_trait(MemoryEffect) and not kind.has_trait(IsTerminator)
    ]
    give(_PureOnTensors(), *computing)
