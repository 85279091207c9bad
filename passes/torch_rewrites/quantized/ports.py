"""The `torch-integer-ports` pass: the caller of a quantised model quantises and dequantises."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, ModuleOp, f32, i64
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue
from xdsl.passes import ModulePass

from unspool.dialects import torch
from unspool.dialects.core import signature
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.rewriting.dead_code import remove_dead_code
from unspool.passes.rewriting.driver import RuleSet, produced_by
from unspool.passes.torch_rewrites.quantized.operands import without_factor

SCALE = "unspool.scale"
ZERO_POINT = "unspool.zero_point"


def _parameters(
    op: object, definition: torch.Definition[..., Tensor], analysis: Analysis
) -> dict[str, Attribute] | None:
    """The attributes for a port, if `op` is of this kind, with one constant scale and zero point."""
    if not isinstance(op, definition.op):
        return None
    found = op.arguments(analysis.tensor, analysis.size)
    scale = found["scale"].array
    zero_point = np.array(0) if found["zero_point"] is None else found["zero_point"].array
    if found["axis"] is not None or scale is None or zero_point is None:
        return None
    return {SCALE: FloatAttr(float(scale), f32), ZERO_POINT: IntegerAttr(int(zero_point), i64)}


def _with_integers(port: signature.Port, value: SSAValue, parameters: Mapping[str, Attribute]) -> signature.Port:
    return replace(port, type=value.type, attributes={**port.attributes, **parameters})


rules = RuleSet()


@rules(torch.quantize)
def take_factor(**given: object) -> Tensor:
    x = cast(Tensor, given["x"])
    found = without_factor(given, produced_by(x, torch.mul))
    require(found is not given and isinstance(found["x"].value, BlockArgument), "it does not quantise a scaled input")
    return torch.quantize(**found)


@dataclass(frozen=True)
class IntegerPorts(ModulePass):
    """Make integers of the inputs that are only quantised and the outputs that are dequantised.

    Such a port has `unspool.scale` and `unspool.zero_point`.
    """

    name = "torch-integer-ports"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rules.apply(ctx, op)
        function = signature.main_function(op)
        analysis = Analysis(function)
        inputs = signature.inputs(function)
        outputs = signature.outputs(function)
        end = function.body.block.last_op
        assert end is not None
        for position, result in enumerate(end.operands):
            if isinstance(maker := result.owner, Operation) and (
                found := _parameters(maker, torch.dequantize, analysis)
            ):
                end.operands[position] = maker.operands[0]
                outputs[position] = _with_integers(outputs[position], maker.operands[0], found)
        for position, argument in enumerate(function.args):
            reader = argument.get_user_of_unique_use()
            if reader is not None and (found := _parameters(reader, torch.quantize, analysis)):
                argument._type = reader.results[0].type
                reader.results[0].replace_all_uses_with(argument)
                inputs[position] = _with_integers(inputs[position], argument, found)
        signature.set_signature(function, inputs, outputs)
        remove_dead_code(function)
