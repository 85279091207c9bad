"""3x3 convolutions with fewer multiplications."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.linalg.ops import GenericOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from unspool.dialects import torch
from unspool.dialects.core.errors import Refusal
from unspool.passes.drivers.conversion import functions
from unspool.passes.drivers.dead_code import remove_dead_code
from unspool.passes.tuning.kernels import kernel_of, regions_in
from unspool.passes.tuning.outlining import Outliner
from unspool.passes.tuning.products import Product, product_of
from unspool.passes.tuning.winograd.convolution import Convolution
from unspool.passes.tuning.winograd.schedule import Schedule
from unspool.passes.tuning.winograd.transforms import VARIANTS


def _before_a_choice(function: func.FuncOp) -> set[Operation]:
    """The ops that lead to a pool with indices, whose choice between near ties coarser rounding would change."""
    pending: list[Operation] = [op for op in regions_in(function) if len(op.results) > 1 and _slides(op)]
    found = set(pending)
    while pending:
        for owner in {value.owner for inner in pending.pop().walk() for value in inner.operands} - found:
            if isinstance(owner, Operation):
                found.add(owner)
                pending.append(owner)
    return found


def _slides(region: Operation) -> bool:
    pairs = [op for op in region.walk() if isinstance(op, GenericOp) and len(op.results) > 1]
    maps = [indexing.data for op in pairs for indexing in op.indexing_maps]
    return any(len(index.used_dims()) > 1 for indexing in maps for index in indexing.results)


@dataclass(frozen=True)
class ScheduleWinograd(ModulePass):
    """Schedule 3x3 convolutions with packed weights as F(4, 3) or F(2, 3), where a cost model says that is faster."""

    name = "schedule-winograd"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            outliner, delicate = Outliner(op, function), _before_a_choice(function)
            for region in regions_in(function):
                kernel = None if region in delicate else kernel_of(region, outliner.indexing)
                if kernel and (product := product_of(kernel.stages[0], packed=True)):
                    _schedule(product, outliner)
            remove_dead_code(function)


def _schedule(product: Product, outliner: Outliner) -> None:
    try:
        convolution = Convolution.match(product, outliner.target)
    except Refusal:
        return
    if variant := min((None, *VARIANTS), key=convolution.cost):
        region = product.stage.kernel.op
        with outliner.builder:
            outliner.builder.before(region)
            weights = torch.constant(convolution.transformed_weights(variant)).value
        outliner.outline(
            region, "winograd", lambda frame: Schedule(convolution, variant, weights, frame).emit(), [weights]
        )
